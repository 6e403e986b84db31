-- The ranked kernels of `report`: the first ?1 rows, or with -1 all.
-- Of two columns with one name, the tool reads the first.
SELECT coalesce((SELECT hint FROM namesakes WHERE kernel_key = _kernel_key), '') AS _hint,
       named.*, origin, NULL AS vendor, compiled_from_ptx, is_debug, serialises_wgmma,
       NULL AS _from, NULL AS _label,
       (SELECT count(*) FROM summary WHERE _kernel_key IN chosen) AS _rows,
       CASE WHEN length(nvtx_range) > 24 THEN '..' || substr(nvtx_range, -22) ELSE nvtx_range END
           AS _range,
       CASE WHEN (SELECT min(run_id) < max(run_id) FROM summary) THEN run_id END AS _run,
       CASE WHEN (SELECT min(device) < max(device) FROM summary) THEN device END AS _device,
       CASE WHEN stack_bytes IS NULL THEN '?' ELSE stack_bytes END
           || CASE WHEN stack_bounded = 0 THEN '+' ELSE '' END AS _stack,
       CASE WHEN achieved_occupancy IS NULL THEN '-' ELSE printf('%.0f', achieved_occupancy) END
           || '/' || CASE WHEN theoretical_occupancy IS NULL THEN '-'
                          ELSE printf('%.0f', theoretical_occupancy) END AS _occupancy,
       CASE WHEN launches IS NOT NULL THEN _cause END AS _run_cause,
       CASE WHEN launches IS NULL THEN _cause END AS _sites_cause
FROM named
CROSS JOIN (SELECT kernel_key AS own_key, origin, compiled_from_ptx, is_debug, serialises_wgmma FROM kernels)
     ON own_key = _kernel_key
WHERE +_kernel_key IN chosen LIMIT ?1;
