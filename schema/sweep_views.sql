-- The variants that sweeps have tried, and each kernel's winner. docs/sweep.md gives the rule.

-- A merged recording holds other runs too, and a sweep is judged by its own alone. Release 0.1.0 did
-- not name the sweep: there, its runs as shipped come right before the control's, and are as many.
CREATE VIEW _sweep_runs AS
WITH
named AS (SELECT run_id, value AS sweep_id FROM run_settings WHERE name = 'sweep'),
unnamed AS (
    SELECT run_id, variant,
           max(CASE WHEN variant IS NULL THEN run_id END) OVER (ORDER BY run_id) AS last_shipped
    FROM runs WHERE run_id NOT IN (SELECT run_id FROM named))
SELECT run_id, sweep_id, min(doubt) AS doubt FROM (
    SELECT run_id, sweep_id, 0 AS doubt FROM named
    UNION ALL
    SELECT last_shipped + 1 - row_number() OVER (PARTITION BY last_shipped ORDER BY run_id),
           last_shipped, 1
    FROM unnamed WHERE variant = 'control'
    UNION ALL
    SELECT run_id, last_shipped, 2 FROM unnamed
    WHERE variant LIKE 'applied%' OR run_id IN (SELECT run_id FROM sweep_variants))
GROUP BY run_id;

-- Each kernel in the runs of a sweep that had one lineup: NULL as shipped, or the winners.
CREATE VIEW _sweep_times AS
SELECT sweep_id, variant AS lineup, kernel_key, total(mean_ns * launches) AS total_ns,
       total(mean_ns * launches) / sum(launches * (mean_ns IS NOT NULL)) AS mean_ns,
       max(timed_launches) AS timed_launches
FROM _kernel_figures JOIN _sweep_runs USING (run_id) JOIN runs USING (run_id)
WHERE variant IS NULL OR variant IN ('applied', 'applied_verified')
GROUP BY 1, 2, 3;

-- A rerun's figures are those of its runs, and a replay's those of its one launch.
CREATE VIEW _sweep_tried AS
SELECT sweep_id, v.shipped_kernel_key AS kernel_key, variant, v.register_limit,
       max(k.registers) AS registers, max(k.stack_bytes) AS stack_bytes,
       coalesce(max(trial_ns), total(f.mean_ns * launches) / sum(launches * (f.mean_ns IS NOT NULL)))
           AS mean_ns,
       coalesce(sum(launches * (f.mean_ns IS NOT NULL)), 1) AS weight,
       avg(coalesce(v.theoretical_occupancy, f.theoretical_occupancy)) AS theoretical_occupancy,
       avg(coalesce(v.achieved_occupancy, f.achieved_occupancy)) AS achieved_occupancy,
       avg(coalesce(v.local_loads, f.local_loads, nullif(k.may_use_local, 1))) AS local_loads,
       avg(coalesce(v.local_stores, f.local_stores, nullif(k.may_use_local, 1))) AS local_stores,
       max(reason) AS reason,
       -- The code of that reason, where the processes of a run have different ones.
       substr(max(reason || char(1) || coalesce(reason_code, '')), length(max(reason)) + 2)
           AS reason_code,
       coalesce(avg(variance), 0) AS variance, max(method) AS method, max(results) AS results,
       max(method_reason) AS method_reason, max(block_threads) AS block_threads,
       max(shipped_trial_ns) AS shipped_trial_ns, max(trial_noise_ns) AS trial_noise_ns,
       max(applied_kernel_key) AS applied_kernel_key
FROM sweep_variants v JOIN _sweep_runs USING (run_id)
LEFT JOIN kernels k ON k.kernel_key = v.kernel_key
LEFT JOIN _kernel_figures f ON method = 'rerun' AND f.run_id = v.run_id AND f.kernel_key = v.kernel_key
LEFT JOIN (-- Of a kernel's mean time in a run.
           SELECT run_id, kernel_key,
                  total(1.0 * launches * launches / timed_launches / (timed_launches - 1)
                        * max(0, timed_ns_squared / timed_launches
                                 - 1.0 * timed_ns / timed_launches * timed_ns / timed_launches))
                  / total(launches) / total(launches) AS variance
           FROM shapes GROUP BY 1, 2) x
    ON method = 'rerun' AND x.run_id = v.run_id AND x.kernel_key = v.kernel_key
GROUP BY sweep_id, v.shipped_kernel_key, variant, v.register_limit;

CREATE VIEW _sweep_rows AS
WITH
beside_control AS (
    SELECT t.*, s.total_ns, s.timed_launches, coalesce(shipped_trial_ns, s.mean_ns) AS shipped_ns,
           k.registers AS shipped_registers,
           max(CASE variant WHEN 'control' THEN t.mean_ns END) OVER whole_kernel AS control_ns,
           max(CASE variant WHEN 'control' THEN t.registers END) OVER whole_kernel AS control_registers,
           max(CASE variant WHEN 'control' THEN variance END) OVER whole_kernel AS control_variance,
           max(variant = 'control' AND reason IS NULL AND t.mean_ns IS NOT NULL) OVER whole_kernel
               AS has_control,
           max(reason_code IS 'withdrawn') OVER whole_kernel AS has_withdrawn
    FROM _sweep_tried t JOIN kernels k USING (kernel_key)
    JOIN _sweep_times s ON s.sweep_id = t.sweep_id AND s.kernel_key = t.kernel_key AND lineup IS NULL
    WINDOW whole_kernel AS (PARTITION BY t.sweep_id, t.kernel_key)),
with_noise AS (
    SELECT *,
           CASE method WHEN 'replay' THEN max(300, 0.02 * min(control_ns, shipped_ns),
                                              coalesce(trial_noise_ns, 0))
                -- Runs of the same code show what a run's luck is worth.
                ELSE max(300, control_ns * CASE WHEN timed_launches THEN 0.03 ELSE 0.1 END,
                         2 * abs(control_ns - shipped_ns) * (control_registers = shipped_registers),
                         2 * coalesce(max(CASE reason_code WHEN 'same_code'
                                          THEN abs(mean_ns - control_ns) END)
                                      OVER (PARTITION BY sweep_id, kernel_key), 0))
           END AS noise_ns
    FROM beside_control),
with_gain AS (
    SELECT *, coalesce(variant <> 'control' AND reason IS NULL AND has_control
                       AND min(control_ns, shipped_ns) - mean_ns > noise_ns
                       AND (control_ns - mean_ns) * (control_ns - mean_ns)
                           > 9 * (variance + control_variance), 0) AS is_faster
    FROM with_noise),
contenders AS (
    SELECT *, coalesce(is_faster AND results <> 'different' AND NOT has_withdrawn
                       AND mean_ns <= 1.01 * min(CASE WHEN is_faster AND results <> 'different'
                                                      THEN mean_ns END)
                                             OVER (PARTITION BY sweep_id, kernel_key), 0) AS is_near_best
    FROM with_gain)
-- The lowest limit within a hundredth of the best.
SELECT *, is_near_best AND row_number() OVER (PARTITION BY sweep_id, kernel_key ORDER BY is_near_best DESC,
                                              register_limit IS NULL, register_limit, mean_ns) = 1
          AS is_winner
FROM contenders;

CREATE VIEW register_sweep AS
SELECT kernel_id, name AS kernel, mangled_name, variant, r.register_limit,
       max(r.registers) AS registers, max(r.stack_bytes) AS stack_bytes,
       CASE WHEN min(mean_ns) = max(mean_ns) THEN min(mean_ns)
            ELSE total(mean_ns * weight) / sum(weight * (mean_ns IS NOT NULL)) END AS mean_ns,
       avg(theoretical_occupancy) AS theoretical_occupancy,
       avg(achieved_occupancy) AS achieved_occupancy,
       avg(local_loads) AS local_loads, avg(local_stores) AS local_stores, max(reason) AS reason,
       kernel_key, min(method) AS method,
       CASE WHEN max(results = 'different') THEN 'different' ELSE max(results) END AS results,
       avg(shipped_ns / mean_ns) AS speedup, max(is_winner) AS is_winner,
       max(method_reason) AS method_reason
FROM _sweep_rows r JOIN kernels USING (kernel_key)
GROUP BY kernel_key, variant, r.register_limit;
