-- Makes the table `summary`: kernel_summary, ranked and without its names, with each kernel's runs
-- and devices taken together unless ?1 is set or there is one run.

-- Without counts, the cause with the most sites in loops.
CREATE TEMP TABLE main_causes (kernel_key INTEGER PRIMARY KEY, cause, sites, sites_in_loops);
INSERT INTO main_causes
SELECT kernel_key, substr(max(printf('%024.0f%09d%09d', counted, in_loops, sites) || cause), 43),
       sum(sites), sum(in_loops)
FROM (SELECT kernel_key, cause, count(*) AS sites, sum(loop_depth > 0) AS in_loops
      FROM access_sites GROUP BY 1, 2)
LEFT JOIN (SELECT kernel_key, cause, total(max(sectors, executed)) AS counted
           FROM _site_totals JOIN access_sites USING (kernel_key, function_no, code_offset)
           GROUP BY 1, 2) USING (kernel_key, cause)
GROUP BY 1;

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
       min(counted_pct) AS _counted_pct, max(sass_reason) AS _sass_reason, kernel_key AS _kernel_key
FROM (SELECT *, coalesce(launches, 1) * 1.0 AS weight, coalesce(est_total_ns, 1.0) AS span
      FROM kernel_summary WHERE run_id IN shipped_runs)
GROUP BY kernel_key,
         CASE WHEN ?1 OR (SELECT count(*) FROM shipped_runs) = 1 THEN run_id || ' ' || device END;

CREATE TEMP TABLE summary AS
SELECT s.*, 100.0 * est_total_ns / (SELECT sum(est_total_ns) FROM together) AS gpu_time_pct,
       est_total_ns * est_lost_pct / 100 AS est_lost_ns,
       #include "verdict.inc" AS verdict,
       CASE WHEN 2.5 * calls > max(local_load_sectors / 4, 2 * local_store_sectors) THEN 'calls'
            WHEN cause IS NOT NULL THEN cause
            WHEN may_call AND calls IS NOT 0.0 THEN 'calls'
            WHEN est_lost_pct > 0 THEN 'unknown' END AS main_cause,
       CASE WHEN may_call IS NOT NULL THEN coalesce(m.sites, 0) END AS sites,
       CASE WHEN may_call IS NOT NULL THEN coalesce(m.sites_in_loops, 0) END AS sites_in_loops,
       hint AS _hint
FROM together s JOIN kernels k ON k.kernel_key = _kernel_key
LEFT JOIN main_causes m ON m.kernel_key = _kernel_key
LEFT JOIN usual_shapes u ON u.kernel_key = _kernel_key
ORDER BY est_total_ns DESC, sites_in_loops DESC, sites DESC, s.stack_bytes DESC, s.launches DESC,
         substr(name, 1, 64), s.kernel_id, run_id, device;

DROP TABLE main_causes;
DROP TABLE usual_shapes;
DROP TABLE together;
