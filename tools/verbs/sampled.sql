-- The kernels that have no estimate of lost time, but whose samples show a cost.
SELECT kernel_id, kernel, NULL AS _label, coalesce(hint, '') AS _hint, gpu_time_pct, samples, stall_pct,
       _cause, nullif(est_calls, 0) AS est_calls, nvtx_range,
       (SELECT origin FROM kernels WHERE kernel_key = _kernel_key) AS origin, NULL AS vendor, NULL AS _from
FROM named LEFT JOIN namesakes ON kernel_key = _kernel_key
WHERE verdict = 'not_measured' AND stall_pct >= 1 AND _kernel_key IN chosen
ORDER BY est_total_ns * stall_pct DESC, kernel_id LIMIT 5;
