-- Makes the table `advised`, which the other advice_*.sql read: each wanted kernel, in the run that
-- `wanted_run` names, or else in the run and on the device where it takes the longest.
CREATE TEMP TABLE IF NOT EXISTS advised (
    kernel_key INTEGER PRIMARY KEY, run_id, device, kernel_id, verdict, main_cause, cause_candidates,
    cause_reason, by_samples, counts_source, occupancy_limiter, sass_reason, uncounted_reason,
    is_linked, samples, stall_pct, sectors, system_accesses);
DELETE FROM advised;

INSERT OR IGNORE INTO advised
SELECT kernel_key, run_id, device, kernel_id, verdict, main_cause, cause_candidates, cause_reason,
       cause_source IS 'samples', counts_source, occupancy_limiter, sass_reason,
       coalesce(unread_reason, sass_reason, missing_reason), is_linked, samples, stall_pct,
       local_load_sectors + local_store_sectors, system_accesses
FROM kernel_summary
WHERE kernel_key #include "wanted_kernels.inc"
  AND (run_id IN wanted_run OR NOT EXISTS (SELECT 1 FROM wanted_run))
  AND (?1 >= 0 OR run_id IN shipped_runs)
ORDER BY run_id IN shipped_runs DESC, est_total_ns DESC, run_id, device;

SELECT a.*, compiler_version, registers, register_limit, registers_set_by, register_budgets,
       launch_bound_threads, stack_bytes, stack_bounded IS 0 AS is_stack_unbounded,
       is_debug IS NOT NULL AS has_details, is_debug, is_rdc, serialises_wgmma,
       (SELECT source_line(cubin_key, (section << 32) + start_offset) FROM functions f
        WHERE f.kernel_key = a.kernel_key AND function_no = 0 AND may_use_local) AS line
FROM advised a CROSS JOIN kernels USING (kernel_key) ORDER BY kernel_key;
