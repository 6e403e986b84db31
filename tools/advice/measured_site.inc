-- Joins the counts `n` and the samples `m` to the site `s` of the row `f` of advised_functions.
LEFT JOIN advised_counts n
     ON f.sass_weight AND n.kernel_key = s.kernel_key AND n.function_no = s.function_no
     AND n.code_offset = s.code_offset
LEFT JOIN site_samples m
     ON f.kernel_samples AND m.run_id = f.run_id AND m.device = f.device
     AND m.kernel_key = s.kernel_key AND m.function_no = s.function_no
     AND m.code_offset = s.code_offset
