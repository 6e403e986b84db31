-- One row of totals, for the title of the report and of the page.
SELECT (SELECT command FROM runs ORDER BY run_id LIMIT 1) AS command,
       (SELECT count(*) FROM shipped_runs) AS runs,
       (SELECT min(source = 'inspect') FROM runs) AS is_static,
       (SELECT group_concat(DISTINCT name) FROM devices) AS devices,
       (SELECT 'sm_' || architecture FROM kernels) AS architectures,
       EXISTS (SELECT 1 FROM sweep_variants) AS is_sweep,
       count(DISTINCT _kernel_key) AS kernels, sum(launches) AS launches,
       sum(est_total_ns) AS est_total_ns,
       total(verdict IN ('costly', 'minor', 'never_executed')) AS counted,
       total(verdict = 'not_measured') AS not_measured, total(verdict = 'costly') AS costly
FROM summary;
