-- The kernels that have no estimate of lost time, but whose samples show a cost.
SELECT kernel_id, kernel, NULL AS _label, _hint, gpu_time_pct, samples, stall_pct, _cause,
       nullif(est_calls, 0) AS est_calls
FROM named WHERE verdict = 'not_measured' AND stall_pct >= 1 AND _kernel_key IN chosen
ORDER BY est_total_ns * stall_pct DESC, kernel_id LIMIT 5;
