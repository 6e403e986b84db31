-- The kernels that ?1 matches best, or all for NULL. An id or a whole name beats a name without its
-- arguments or namespaces, which beats the start of an id, which beats any part of a name.
WITH scored AS (
    SELECT kernel_key,
           CASE WHEN ?1 IS NULL OR ?1 IN (kernel_id, name, mangled_name) THEN 5
                WHEN ?1 = '' THEN NULL
                WHEN instr(name, ?1 || '(') = 1 OR instr(name, ?1 || '<') = 1 THEN 4
                WHEN instr(name, '::' || ?1 || '(') OR instr(name, '::' || ?1 || '<') THEN 3
                WHEN length(?1) >= 4 AND instr(kernel_id, ?1) = 1 THEN 2
                WHEN instr(name, ?1) OR instr(mangled_name, ?1) THEN 1 END AS score
    FROM kernels
    WHERE ?1 = kernel_id OR NOT EXISTS (SELECT 1 FROM sweep_variants)
       OR kernel_key IN (SELECT kernel_key FROM shapes WHERE run_id IN shipped_runs)
)
INSERT INTO chosen SELECT kernel_key FROM scored WHERE score = (SELECT max(score) FROM scored);
