-- The page's samples by cause and function.
SELECT kernel_id, coalesce(cause, 'other code') AS cause, function, samples, stall_pct
FROM stall_costs t JOIN shown s
ON s.kernel_key = t.kernel_key AND s.run_id = t.run_id AND s.device = t.device
ORDER BY kernel_id, t.cause IS NULL, samples DESC;
