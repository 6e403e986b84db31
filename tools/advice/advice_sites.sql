-- The rows of struct site_facts. Their sectors add up to the kernel's, as those of local_traffic do.
CREATE TEMP TABLE IF NOT EXISTS advised_weights (
    kernel_key INTEGER PRIMARY KEY, sass_weight, counted_weight);
INSERT OR REPLACE INTO advised_weights
SELECT w.kernel_key, sass_weight, counted_weight FROM _kernel_weights w
CROSS JOIN advised k ON k.kernel_key = w.kernel_key AND k.run_id = w.run_id AND k.device IS w.device
WHERE w.kernel_key #include "wanted_kernels.inc";

SELECT a.kernel_key, function_no, cause, detail, across_call, register_budget,
       source_line(cubin_key, line_address) AS line, count(*) AS sites,
       sum(loop_depth > 0) AS sites_in_loops, max(loop_depth) AS loop_depth,
       coalesce(sum(executed), CASE WHEN k.sectors = 0 AND space <> 'shared' THEN 0 END) AS executed,
       sum(a.sectors) * (SELECT 1.0 * sass_weight / counted_weight FROM advised_weights w
                         WHERE w.kernel_key = a.kernel_key) AS sectors,
       sum(a.samples) AS samples
FROM access_costs a JOIN advised k
ON k.kernel_key = a.kernel_key AND k.run_id = a.run_id AND k.device IS a.device
WHERE a.kernel_key #include "wanted_kernels.inc"
GROUP BY 1, 2, 3, 4, 5, 6, 7
UNION ALL
SELECT u.kernel_key, function_no, coalesce(cause, 'unknown'), NULL, across_call, NULL, NULL, 0, 0, 0,
       (loads + stores) / counted_weight, u.sectors / counted_weight, NULL
FROM _unplaced_traffic u
CROSS JOIN advised k ON k.kernel_key = u.kernel_key AND k.run_id = u.run_id AND k.device IS u.device
CROSS JOIN advised_weights w ON w.kernel_key = u.kernel_key
LEFT JOIN (SELECT * FROM _sole_causes WHERE kernel_key #include "wanted_kernels.inc") c
ON c.kernel_key = u.kernel_key AND NOT is_outside
WHERE u.sectors > 0 AND u.kernel_key #include "wanted_kernels.inc"
ORDER BY 1, 7, 2;
