SELECT shipped_kernel_key AS kernel_key, variant FROM sweep_variants
WHERE results = 'identical' AND variant IN ('control', 'whole_program');
