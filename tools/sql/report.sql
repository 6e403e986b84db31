SELECT r.*, NULL AS _label, hint AS _hint,
       CASE WHEN length(nvtx_range) > 24 THEN '..' || substr(nvtx_range, -22) ELSE nvtx_range END
           AS _range,
       CASE WHEN (SELECT count(DISTINCT run_id) > 1 FROM summary) THEN run_id END AS _run,
       CASE WHEN (SELECT count(DISTINCT device) > 1 FROM summary) THEN device END AS _device,
       CASE WHEN runs > 1 THEN 100 * (most_mean_ns - least_mean_ns) / mean_ns END AS _spread,
       CASE WHEN stack_bytes IS NULL THEN '?' ELSE stack_bytes END
           || CASE WHEN stack_bounded = 0 THEN '+' ELSE '' END AS _stack,
       CASE WHEN achieved_occupancy IS NULL THEN '-' ELSE printf('%.0f', achieved_occupancy) END
           || '/' || CASE WHEN theoretical_occupancy IS NULL THEN '-'
                          ELSE printf('%.0f', theoretical_occupancy) END AS _occupancy
FROM ranked r LEFT JOIN usual_shapes ON kernel_key = _kernel_key
WHERE _kernel_key IN chosen
ORDER BY est_total_ns DESC, sites_in_loops DESC, sites DESC, stack_bytes DESC, r.launches DESC,
         kernel, kernel_id, run_id, device;
