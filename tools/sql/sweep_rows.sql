-- The sweep, with each kernel's winner. docs/sweep.md gives the rule.
CREATE TEMP TABLE sweep AS
WITH variances AS ( -- Of a kernel's mean time in a run.
    SELECT run_id, kernel_key, min(timed_launches) AS timed,
           total(1.0 * launches * launches / timed_launches / (timed_launches - 1)
                 * max(0, timed_ns_squared / timed_launches
                          - 1.0 * timed_ns / timed_launches * timed_ns / timed_launches))
           / total(launches) / total(launches) AS variance
    FROM shapes GROUP BY 1, 2),
rows AS (
    SELECT s.*, (SELECT avg(variance) FROM sweep_variants v JOIN variances USING (run_id, kernel_key)
                 WHERE shipped_kernel_key = s.kernel_key AND v.variant = s.variant
                   AND v.register_limit IS s.register_limit) AS variance
    FROM register_sweep s),
shipped AS (
    SELECT kernel_key, total(est_total_ns) AS total_ns, max(timed_launches) AS timed,
           total(est_total_ns) / sum(launches * (mean_ns IS NOT NULL)) AS shipped_ns,
           max(registers) AS shipped_registers
    FROM kernel_summary WHERE run_id IN shipped_runs GROUP BY 1)
SELECT r.*, total_ns, shipped_ns, shipped_registers, c.mean_ns AS control_ns,
       c.reason IS NULL AND c.mean_ns IS NOT NULL AS has_control, c.variance AS control_variance,
       -- Runs of the same code show what a run's luck is worth.
       max(300, c.mean_ns * CASE WHEN timed THEN 0.03 ELSE 0.1 END,
           2 * abs(c.mean_ns - shipped_ns) * (c.registers = shipped_registers),
           2 * (SELECT coalesce(max(abs(same.mean_ns - c.mean_ns)), 0) FROM rows same
                WHERE same.kernel_key = r.kernel_key AND same.reason = 'it did not change the code'))
           AS noise_ns
FROM rows r JOIN shipped USING (kernel_key)
LEFT JOIN rows c ON c.kernel_key = r.kernel_key AND c.variant = 'control';

CREATE TEMP TABLE contenders AS
SELECT rowid AS row, kernel_key, register_limit, mean_ns FROM sweep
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
       max(mean_ns IS NOT NULL) OVER (PARTITION BY kernel_key) AS _was_run,
       coalesce(register_limit, variant) AS _limit,
       CASE WHEN mean_ns THEN printf('%.2fx', shipped_ns / mean_ns) END AS _speedup,
       CASE WHEN is_winner THEN 'winner' ELSE coalesce(reason, '') END AS _remark
FROM (SELECT *, rowid IS (-- The lowest limit within a hundredth of the best.
                          SELECT row FROM contenders c
                          WHERE kernel_key = sweep.kernel_key
                            AND mean_ns <= 1.01 * (SELECT min(mean_ns) FROM contenders
                                                   WHERE kernel_key = c.kernel_key)
                          ORDER BY register_limit IS NULL, register_limit) AS is_winner
      FROM sweep)
WHERE kernel_key IN chosen
ORDER BY _was_run DESC, total_ns DESC, kernel_id, variant, register_limit;
