-- Why some of the table `calls` have no count.
SELECT DISTINCT sass_reason AS reason FROM shapes
WHERE sass_reason IS NOT NULL
  AND (+kernel_key, +run_id, coalesce(device, -1)) IN (
      SELECT _kernel_key, run_id, coalesce(device, -1) FROM calls WHERE calls IS NULL)
ORDER BY 1;
