-- The sweeps, with each kernel's winner. docs/sweep.md gives the rule.

-- A merged recording holds other runs too, and a sweep is judged by its own alone.
CREATE TEMP TABLE sweep_runs (run_id INTEGER PRIMARY KEY, sweep_id);
INSERT INTO sweep_runs SELECT run_id, value FROM run_settings WHERE name = 'sweep';

-- Release 0.1.0 did not name the sweep. Its runs as shipped come right before the control's, and
-- are as many.
WITH unnamed AS (
    SELECT run_id, variant,
           max(CASE WHEN variant IS NULL THEN run_id END) OVER (ORDER BY run_id) AS last_shipped
    FROM runs WHERE run_id NOT IN (SELECT run_id FROM sweep_runs))
INSERT OR IGNORE INTO sweep_runs
SELECT last_shipped + 1 - row_number() OVER (PARTITION BY last_shipped ORDER BY run_id), last_shipped
FROM unnamed WHERE variant = 'control'
UNION ALL
SELECT run_id, last_shipped FROM unnamed WHERE run_id IN (SELECT run_id FROM sweep_variants);

CREATE TEMP TABLE sweep AS
WITH variances AS ( -- Of a kernel's mean time in a run.
    SELECT run_id, kernel_key,
           total(1.0 * launches * launches / timed_launches / (timed_launches - 1)
                 * max(0, timed_ns_squared / timed_launches
                          - 1.0 * timed_ns / timed_launches * timed_ns / timed_launches))
           / total(launches) / total(launches) AS variance
    FROM shapes GROUP BY 1, 2),
rows AS ( -- As in register_sweep, but for each sweep.
    SELECT sweep_id, v.shipped_kernel_key AS kernel_key, k.kernel_id, k.name AS kernel,
           k.mangled_name, variant, v.register_limit, max(s.registers) AS registers,
           max(s.stack_bytes) AS stack_bytes,
           total(est_total_ns) / sum(launches * (mean_ns IS NOT NULL)) AS mean_ns,
           avg(s.theoretical_occupancy) AS theoretical_occupancy,
           avg(s.achieved_occupancy) AS achieved_occupancy, avg(s.local_loads) AS local_loads,
           avg(s.local_stores) AS local_stores, max(reason) AS reason,
           -- The code of that reason, where the processes of a run have different ones.
           substr(max(reason || char(1) || coalesce(reason_code, '')), length(max(reason)) + 2)
               AS reason_code,
           avg(variance) AS variance
    FROM sweep_variants v JOIN sweep_runs USING (run_id)
    JOIN kernels k ON k.kernel_key = v.shipped_kernel_key
    LEFT JOIN kernel_summary s ON s.run_id = v.run_id AND s.kernel_key = v.kernel_key
    LEFT JOIN variances x ON x.run_id = v.run_id AND x.kernel_key = v.kernel_key
    GROUP BY sweep_id, v.shipped_kernel_key, variant, v.register_limit),
shipped AS (
    SELECT sweep_id, kernel_key, total(est_total_ns) AS total_ns, max(timed_launches) AS timed,
           total(est_total_ns) / sum(launches * (mean_ns IS NOT NULL)) AS shipped_ns,
           max(registers) AS shipped_registers
    FROM kernel_summary JOIN sweep_runs USING (run_id) WHERE run_id IN shipped_runs GROUP BY 1, 2)
SELECT r.*, total_ns, shipped_ns, shipped_registers, c.mean_ns AS control_ns,
       c.reason IS NULL AND c.mean_ns IS NOT NULL AS has_control, c.variance AS control_variance,
       -- Runs of the same code show what a run's luck is worth.
       max(300, c.mean_ns * CASE WHEN timed THEN 0.03 ELSE 0.1 END,
           2 * abs(c.mean_ns - shipped_ns) * (c.registers = shipped_registers),
           2 * (SELECT coalesce(max(abs(same.mean_ns - c.mean_ns)), 0) FROM rows same
                WHERE same.sweep_id = r.sweep_id AND same.kernel_key = r.kernel_key
                  AND same.reason_code = 'same_code'))
           AS noise_ns
FROM rows r JOIN shipped USING (sweep_id, kernel_key)
LEFT JOIN rows c ON c.sweep_id = r.sweep_id AND c.kernel_key = r.kernel_key AND c.variant = 'control';

CREATE TEMP TABLE contenders AS
SELECT rowid AS row, sweep_id, kernel_key, register_limit, mean_ns FROM sweep
WHERE variant <> 'control' AND reason IS NULL AND has_control
  AND min(control_ns, shipped_ns) - mean_ns > noise_ns
  AND (control_ns - mean_ns) * (control_ns - mean_ns) > 9 * (variance + control_variance);

SELECT kernel_id, kernel, mangled_name, variant, register_limit, registers, stack_bytes, mean_ns,
       theoretical_occupancy, achieved_occupancy, local_loads, local_stores, reason, shipped_ns,
       shipped_registers, shipped_ns / mean_ns AS speedup, noise_ns, is_winner,
       CASE WHEN NOT is_winner THEN NULL
            WHEN variant = 'limit' THEN '__maxnreg__(' || register_limit || ')'
            ELSE 'asm volatile(".pragma \"enable_smem_spilling\";");' END AS line_to_write,
       NULL AS _label, '' AS _hint, has_control AS _has_control,
       max(mean_ns IS NOT NULL) OVER whole_kernel AS _was_run,
       count(*) OVER whole_kernel AS _variants, variance + control_variance AS _variance,
       CASE WHEN reason IS NULL THEN mean_ns IS NOT NULL
            ELSE reason_code = 'same_code' END AS _is_sound,
       coalesce(register_limit, variant) AS _limit,
       CASE WHEN mean_ns THEN printf('%.2fx', shipped_ns / mean_ns) END AS _speedup,
       CASE WHEN is_winner THEN 'winner' ELSE coalesce(reason, '') END AS _remark
FROM (SELECT *, rowid IS (-- The lowest limit within a hundredth of the best.
                          SELECT row FROM contenders c
                          WHERE sweep_id = sweep.sweep_id AND kernel_key = sweep.kernel_key
                            AND mean_ns <= 1.01 * (SELECT min(mean_ns) FROM contenders
                                                   WHERE sweep_id = c.sweep_id
                                                     AND kernel_key = c.kernel_key)
                          ORDER BY register_limit IS NULL, register_limit) AS is_winner
      FROM sweep)
WHERE kernel_key IN chosen
WINDOW whole_kernel AS (PARTITION BY sweep_id, kernel_key)
ORDER BY _was_run DESC, total_ns DESC, kernel_id, kernel_key, sweep_id, variant, register_limit;
