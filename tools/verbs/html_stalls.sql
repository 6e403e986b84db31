-- The page's samples by cause and function.
SELECT kernel_id, cause, function, samples, stall_pct
FROM stall_costs t JOIN kernel_runs r
ON r.kernel_key = t.kernel_key AND r.run_id = t.run_id AND r.device = t.device
ORDER BY kernel_id, cause IS NULL, samples DESC;
