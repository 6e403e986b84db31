-- The chosen kernels' variants, with what to write for each winner.
WITH
rows AS (
    SELECT r.*, kernel_id, name AS kernel, mangled_name, launch_bound_threads, compiler_version,
           a.total_ns AS applied_total_ns,
           -- Only -rdc code keeps a callee in a section of its own.
           is_winner AND (SELECT count(DISTINCT section) FROM functions f
                          WHERE f.kernel_key = r.kernel_key) > 1 AS has_separate_callees,
           CASE WHEN is_winner AND variant = 'inlined' THEN (
               SELECT group_concat(name, ', ') FROM (
                   SELECT DISTINCT substr(f.name, 1, min(60, instr(f.name || '(', '(') - 1)) AS name
                   FROM call_sites c JOIN functions f ON f.kernel_key = c.kernel_key
                                                     AND f.function_no = c.callee_no
                   WHERE c.kernel_key = r.kernel_key AND kind = 'direct' AND NOT is_helper
                     AND c.function_no <> c.callee_no LIMIT 4)) END AS callees,
           -- A multiprocessor has 65,536 registers, and gives them to whole warps.
           65536 / (r.register_limit * ((block_threads + 31) / 32 * 32)) AS blocks
    FROM _sweep_rows r JOIN kernels USING (kernel_key)
    LEFT JOIN _sweep_times a ON a.sweep_id = r.sweep_id AND a.kernel_key = r.applied_kernel_key
                            AND a.lineup = 'applied'
    WHERE r.kernel_key IN chosen),
with_line AS (
    SELECT *,
           CASE WHEN NOT is_winner THEN NULL
                -- __maxnreg__ came with CUDA 12.4.
                WHEN variant = 'limit' AND compiler_version < 124 AND blocks
                THEN '__launch_bounds__(' || block_threads || ', ' || blocks || ')'
                WHEN variant = 'limit' THEN '__maxnreg__(' || register_limit || ')'
                WHEN variant = 'smem_spill' THEN 'asm volatile(".pragma \"enable_smem_spilling\";");'
                WHEN variant = 'inlined' THEN '__forceinline__'
                WHEN variant = 'whole_program' THEN '-dlto' END AS line_to_write,
           CASE variant WHEN 'limit' THEN 'at ' || register_limit || ' registers'
                WHEN 'smem_spill' THEN 'with spills in shared memory'
                WHEN 'inlined' THEN 'with its callees inlined'
                WHEN 'array_shared' THEN 'with its arrays in shared memory'
                WHEN 'whole_program' THEN 'with all files compiled as one'
                ELSE 'recompiled with no change' END AS phrase,
           -- Release 0.1.0 could store the end of the word "errors" for a compiler's message.
           CASE reason WHEN 'it does not compile: s'
                THEN 'it does not compile; the compiler''s message was not kept' ELSE reason END AS remark
    FROM rows)
SELECT kernel_id, kernel, mangled_name, variant, register_limit, registers, stack_bytes, mean_ns,
       theoretical_occupancy, achieved_occupancy, local_loads, local_stores,
       remark AS reason, shipped_ns,
       shipped_registers, shipped_ns / mean_ns AS speedup, noise_ns, is_winner, line_to_write,
       method, results, method_reason,
       -- Measured by the last run for a winner that was in it, and otherwise scaled from the speedup.
       coalesce(total_ns - applied_total_ns, total_ns * (1 - mean_ns / shipped_ns)) AS saved_ns,
       CASE WHEN NOT is_winner THEN NULL
            WHEN variant = 'limit'
            THEN 'Write ' || line_to_write || ' in place of any __launch_bounds__'
                 || CASE WHEN has_separate_callees
                         THEN ', and build its callees with -maxrregcount=' || register_limit
                         WHEN mangled_name GLOB '_Z*' THEN '' -- Only C++ has such names.
                         ELSE '; in Triton, maxnreg=' || register_limit END || '.'
            WHEN variant = 'smem_spill'
            THEN CASE WHEN launch_bound_threads IS NULL AND block_threads
                      THEN 'Give the kernel __launch_bounds__(' || block_threads || '), and start it'
                      ELSE 'Start the kernel' END || ' with ' || line_to_write
            WHEN variant = 'inlined'
            THEN 'Declare ' || coalesce(callees, 'its callees') || ' __forceinline__'
                 || CASE WHEN has_separate_callees THEN ', in a header, or build with -dlto' ELSE '' END
                 || '.'
            WHEN variant = 'array_shared'
            THEN 'Declare each local array __shared__, with a row for each of the block''s '
                 || block_threads || ' threads and an odd number of words in a row.'
            ELSE 'Build with -dlto, or compile the files as one without -rdc.' END AS change,
       NULL AS _label, '' AS _hint, has_control AS _has_control,
       max(mean_ns IS NOT NULL) OVER whole_kernel AS _was_run,
       count(*) OVER whole_kernel AS _variants, variance + control_variance AS _variance,
       CASE WHEN reason IS NULL THEN mean_ns IS NOT NULL AND results <> 'different'
            ELSE reason_code = 'same_code' END AS _is_sound,
       is_faster AS _is_faster, reason_code AS _reason_code, phrase AS _phrase,
       coalesce(register_limit, variant) AS _limit,
       CASE WHEN mean_ns THEN printf('%.2fx', shipped_ns / mean_ns) END AS _speedup,
       nullif(results, 'not_compared') AS _results,
       CASE WHEN is_winner THEN 'winner' ELSE coalesce(remark, '') END AS _remark
FROM with_line
WINDOW whole_kernel AS (PARTITION BY sweep_id, kernel_key)
ORDER BY _was_run DESC, total_ns DESC, kernel_id, kernel_key, sweep_id,
         variant NOT IN ('control', 'limit'), variant, register_limit;
