-- The kernels that lose the most time.
SELECT kernel_id, kernel, NULL AS _label, coalesce(hint, '') AS _hint, est_lost_ns, est_lost_pct,
       gpu_time_pct * est_lost_pct / 100 AS of_all_pct, _cause, nvtx_range,
       (SELECT origin FROM kernels WHERE kernel_key = _kernel_key) AS origin, NULL AS vendor, NULL AS _from
FROM named LEFT JOIN namesakes ON kernel_key = _kernel_key
WHERE verdict = 'costly' AND _kernel_key IN chosen
ORDER BY est_lost_ns DESC, kernel_id LIMIT 5;
