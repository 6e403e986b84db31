-- The kernels that lose the most time.
SELECT kernel_id, kernel, NULL AS _label, hint AS _hint, est_lost_ns, est_lost_pct,
       100.0 * est_lost_ns / (SELECT sum(est_total_ns) FROM summary) AS of_all_pct, main_cause
FROM ranked LEFT JOIN usual_shapes ON kernel_key = _kernel_key
WHERE verdict = 'costly' AND _kernel_key IN chosen ORDER BY est_lost_ns DESC, kernel_id LIMIT 5;
