-- The page's samples by cause and function.
SELECT kernel_id, cause, function, samples, stall_pct FROM stall_costs
ORDER BY kernel_id, cause IS NULL, samples DESC;
