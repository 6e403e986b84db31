-- Why some of the table `calls` have no count.
SELECT DISTINCT s.sass_reason AS reason
FROM calls c JOIN shapes s ON s.kernel_key = _kernel_key AND s.run_id = c.run_id AND s.device IS c.device
WHERE c.calls IS NULL AND reason IS NOT NULL ORDER BY 1;
