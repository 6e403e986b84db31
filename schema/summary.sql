-- Makes the table `summary`: kernel_summary, ranked and without its names, with each kernel's runs
-- and devices taken together unless ?1 is set or there is one run. The slowest run is that with the
-- longest mean time, and NULL if none is slower than another.

CREATE TEMP TABLE each_run AS
SELECT run_id, device, kernel_key, kernel_id, launches, launches_exact, timed_launches, mean_ns,
       est_total_ns, registers, stack_bytes, stack_bounded, theoretical_occupancy, achieved_occupancy,
       occupancy_limiter, local_loads, local_stores, local_load_sectors, local_store_sectors,
       counts_source, missing_reason, calls, est_lost_pct, nvtx_range, counted_pct, sass_reason,
       samples, main_cause, cause_source, est_calls, other_limiter, other_limiter_pct, stall_pct,
       cause_candidates, cause_reason,
       coalesce(launches, 1) * 1.0 AS weight, coalesce(est_total_ns, 1.0) AS span
FROM kernel_summary WHERE run_id IN shipped_runs;

CREATE TEMP TABLE site_numbers (kernel_key INTEGER PRIMARY KEY, sites, sites_in_loops);
INSERT INTO site_numbers
SELECT kernel_key, count(*), sum(loop_depth > 0) FROM access_sites GROUP BY 1;

CREATE TEMP TABLE usual_shapes (kernel_key INTEGER PRIMARY KEY, hint, launches);
INSERT INTO usual_shapes
SELECT kernel_key, '[' || (grid_x * grid_y * grid_z) || 'x' || (block_x * block_y * block_z) || ']',
       max(launches)
FROM shapes GROUP BY 1;

CREATE TEMP TABLE together AS
SELECT CASE WHEN min(run_id) = max(run_id) THEN run_id END AS run_id,
       CASE WHEN min(device) = max(device) THEN device END AS device,
       kernel_id, count(*) AS runs, sum(launches) AS launches,
       min(launches_exact) AS launches_exact, sum(timed_launches) AS timed_launches,
       total(est_total_ns) / sum(launches * (mean_ns IS NOT NULL)) AS mean_ns,
       min(mean_ns) AS least_mean_ns, max(mean_ns) AS most_mean_ns,
       sum(est_total_ns) AS est_total_ns, registers, stack_bytes, stack_bounded,
       total(span * theoretical_occupancy) / sum(span * (theoretical_occupancy IS NOT NULL))
           AS theoretical_occupancy,
       total(span * achieved_occupancy) / sum(span * (achieved_occupancy IS NOT NULL))
           AS achieved_occupancy,
       max(occupancy_limiter) AS occupancy_limiter,
       total(weight * local_loads) / sum(weight * (local_loads IS NOT NULL)) AS local_loads,
       total(weight * local_stores) / sum(weight * (local_stores IS NOT NULL)) AS local_stores,
       total(weight * local_load_sectors) / sum(weight * (counts_source IS NOT NULL))
           AS local_load_sectors,
       total(weight * local_store_sectors) / sum(weight * (counts_source IS NOT NULL))
           AS local_store_sectors,
       max(counts_source) AS counts_source, max(missing_reason) AS missing_reason,
       total(weight * calls) / sum(weight * (calls IS NOT NULL)) AS calls,
       total(span * est_lost_pct) / sum(span * (est_lost_pct IS NOT NULL)) AS est_lost_pct,
       max(nvtx_range) AS nvtx_range,
       min(counted_pct) AS _counted_pct, max(sass_reason) AS _sass_reason, kernel_key AS _kernel_key,
       sum(samples) AS _samples,
       total(weight * est_calls) / sum(weight * (est_calls IS NOT NULL)) AS _est_calls,
       total(span * stall_pct) / sum(span * (stall_pct IS NOT NULL)) AS _stall_pct,
       -- The row that speaks for the kernel: a run before an inspection, one that decided the cause
       -- before one that did not, and then the longest.
       CAST(substr(max(printf('%d%d%d%024.0f%d', launches IS NOT NULL, main_cause IS NOT NULL,
                              cause_candidates IS NOT NULL, span, rowid)), 28) AS INTEGER) AS _speaker,
       CASE WHEN min(mean_ns) < max(mean_ns)
            THEN CAST(substr(max(printf('%024.3f%d', mean_ns, run_id)), 25) AS INTEGER)
       END AS _slowest_run
FROM each_run
GROUP BY kernel_key,
         CASE WHEN ?1 OR (SELECT count(*) FROM shipped_runs) = 1 THEN run_id || ' ' || device END;

CREATE TEMP TABLE summary AS
SELECT s.*, 100.0 * est_total_ns / (SELECT sum(est_total_ns) FROM together) AS gpu_time_pct,
       est_total_ns * est_lost_pct / 100 AS est_lost_ns,
       #include "verdict.inc" AS verdict,
       main_cause,
       CASE WHEN may_call IS NOT NULL THEN coalesce(m.sites, 0) END AS sites,
       CASE WHEN may_call IS NOT NULL THEN coalesce(m.sites_in_loops, 0) END AS sites_in_loops,
       hint AS _hint, _samples AS samples, cause_source, _est_calls AS est_calls, other_limiter,
       other_limiter_pct, _stall_pct AS stall_pct, cause_candidates, cause_reason,
       _slowest_run AS slowest_run,
       (SELECT rank FROM runs r WHERE r.run_id = _slowest_run) AS slowest_rank
FROM together s JOIN kernels k ON k.kernel_key = _kernel_key
JOIN (SELECT rowid AS speaker, main_cause, cause_source, other_limiter, other_limiter_pct,
             cause_candidates, cause_reason FROM each_run) ON speaker = _speaker
LEFT JOIN site_numbers m ON m.kernel_key = _kernel_key
LEFT JOIN usual_shapes u ON u.kernel_key = _kernel_key
ORDER BY est_total_ns DESC, sites_in_loops DESC, sites DESC, s.stack_bytes DESC, s.launches DESC,
         substr(name, 1, 64), s.kernel_id, run_id, device;

DROP TABLE each_run;
DROP TABLE site_numbers;
DROP TABLE usual_shapes;
DROP TABLE together;
