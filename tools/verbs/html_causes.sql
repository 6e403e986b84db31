-- The page shows each kernel's details from the run and device where it takes the longest.
CREATE TEMP TABLE shown (kernel_key INTEGER PRIMARY KEY, run_id, device, est_total_ns);
INSERT INTO shown
SELECT kernel_key, run_id, device, max(est_total_ns) FROM kernel_summary
WHERE verdict <> 'none' AND run_id IN shipped_runs GROUP BY 1;

SELECT kernel_id, cause, across_call, function, sites, sites_in_loops, loads, stores, sectors
FROM local_traffic t JOIN shown s
ON s.kernel_key = t.kernel_key AND s.run_id = t.run_id AND s.device IS t.device
ORDER BY kernel_id, sectors DESC, sites DESC;
