-- The rows of struct facts, and the tables that the other advice_*.sql read. Each wanted kernel is in
-- the run that `wanted_run` names, or else in the run and on the device where it takes the longest.
DROP TABLE IF EXISTS temp.advised;
CREATE TEMP TABLE advised (
    kernel_key INTEGER PRIMARY KEY, run_id, device, kernel_id, verdict, main_cause, cause_candidates,
    cause_reason, by_samples, counts_source, occupancy_limiter, sass_reason, uncounted_reason,
    is_linked, samples, stall_pct, sectors, system_accesses, counted_weight);
INSERT OR IGNORE INTO advised
SELECT kernel_key, run_id, device, kernel_id,
       CASE WHEN is_known THEN known.verdict ELSE k.verdict END,
       CASE WHEN is_known THEN known.main_cause ELSE k.main_cause END,
       CASE WHEN is_known THEN known.cause_candidates ELSE k.cause_candidates END,
       CASE WHEN is_known THEN known.cause_reason ELSE k.cause_reason END,
       CASE WHEN is_known THEN known.cause_source ELSE k.cause_source END IS 'samples',
       counts_source, occupancy_limiter, sass_reason,
       coalesce(unread_reason, sass_reason, missing_reason), is_linked, samples,
       CASE WHEN is_known THEN known.stall_pct ELSE k.stall_pct END,
       local_load_sectors + local_store_sectors, system_accesses, NULL
FROM kernel_summary k LEFT JOIN known_findings known USING (kernel_key)
WHERE kernel_key #include "wanted_kernels.inc"
  AND (run_id IN wanted_run OR NOT EXISTS (SELECT 1 FROM wanted_run))
  AND (?1 >= 0 OR run_id IN shipped_runs)
ORDER BY run_id IN shipped_runs DESC, est_total_ns DESC, run_id, device;

UPDATE advised SET counted_weight = (
    SELECT sum(weight) FROM _shape_counts s
    WHERE s.kernel_key = advised.kernel_key AND +s.run_id = advised.run_id
      AND s.device IS advised.device AND counts_source IS NOT NULL) WHERE sectors;

-- The other queries go by the tables' keys, and not through access_costs and call_site_costs: SQLite
-- would add up the counts of every kernel for those, once for each.
DROP TABLE IF EXISTS temp.advised_functions;
CREATE TEMP TABLE advised_functions AS
SELECT f.kernel_key, f.run_id, f.device, function_no, cubin_key, section << 32 AS section_address,
       call_address, sass_weight, f.counted_weight, k.samples AS kernel_samples,
       k.sectors AS kernel_sectors
FROM _functions f CROSS JOIN advised k
ON k.kernel_key = f.kernel_key AND k.run_id = f.run_id AND k.device IS f.device
WHERE f.kernel_key #include "wanted_kernels.inc";

DROP TABLE IF EXISTS temp.advised_counts;
CREATE TEMP TABLE advised_counts (kernel_key INTEGER, function_no INTEGER, code_offset INTEGER,
                                  executed, sectors,
                                  PRIMARY KEY (kernel_key, function_no, code_offset)) WITHOUT ROWID;
INSERT INTO advised_counts
SELECT k.kernel_key, function_no, code_offset, total(1.0 * launches * executed),
       total(1.0 * launches * c.sectors)
FROM advised k CROSS JOIN shapes s ON s.kernel_key = k.kernel_key AND +s.run_id = k.run_id
CROSS JOIN site_counts c ON c.run_id = s.run_id AND c.shape_no = s.shape_no
WHERE s.device = k.device GROUP BY 1, 2, 3;

SELECT a.*, compiler_version, registers, register_limit, registers_set_by, register_budgets,
       launch_bound_threads, stack_bytes, stack_bounded IS 0 AS is_stack_unbounded,
       is_debug IS NOT NULL AS has_details, is_debug, is_rdc, serialises_wgmma,
       (SELECT source_line(cubin_key, (section << 32) + start_offset) FROM functions f
        WHERE f.kernel_key = a.kernel_key AND function_no = 0 AND may_use_local) AS line
FROM advised a CROSS JOIN kernels USING (kernel_key) ORDER BY kernel_key;
