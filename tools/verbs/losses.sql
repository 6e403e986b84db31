-- The kernels that lose the most time.
SELECT kernel_id, kernel, NULL AS _label, _hint, est_lost_ns, est_lost_pct,
       gpu_time_pct * est_lost_pct / 100 AS of_all_pct, _cause
FROM named WHERE verdict = 'costly' AND _kernel_key IN chosen
ORDER BY est_lost_ns DESC, kernel_id LIMIT 5;
