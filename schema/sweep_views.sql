-- The variants that sweeps have tried.

CREATE VIEW register_sweep AS
SELECT k.kernel_id, k.name AS kernel, k.mangled_name, variant, v.register_limit,
       max(s.registers) AS registers, max(s.stack_bytes) AS stack_bytes,
       total(est_total_ns) / sum(launches * (mean_ns IS NOT NULL)) AS mean_ns,
       avg(s.theoretical_occupancy) AS theoretical_occupancy,
       avg(s.achieved_occupancy) AS achieved_occupancy,
       avg(s.local_loads) AS local_loads, avg(s.local_stores) AS local_stores, max(reason) AS reason,
       v.shipped_kernel_key AS kernel_key
FROM sweep_variants v
JOIN kernels k ON k.kernel_key = v.shipped_kernel_key
LEFT JOIN kernel_summary s ON s.run_id = v.run_id AND s.kernel_key = v.kernel_key
GROUP BY v.shipped_kernel_key, variant, v.register_limit;
