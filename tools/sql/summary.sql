-- Makes the table `summary`: kernel_summary, with each kernel's runs and devices taken together
-- unless ?1 is set or there is one run.
CREATE TEMP TABLE per_device AS
SELECT *, coalesce(launches, 1) AS weight, coalesce(est_total_ns, 1.0) AS span
FROM kernel_summary WHERE run_id IN shipped_runs;

-- Without counts, the cause with the most sites in loops.
CREATE TEMP TABLE main_causes (kernel_key INTEGER PRIMARY KEY, cause, sites, sites_in_loops);
INSERT INTO main_causes
SELECT kernel_key,
       substr(max(printf('%024.0f%09d%09d', executed, in_loops, sites) || cause), 43),
       sum(sites), sum(in_loops)
FROM (SELECT kernel_key, cause, count(*) AS sites, sum(loop_depth > 0) AS in_loops,
             total(counted) AS executed
      FROM access_sites
      LEFT JOIN (SELECT kernel_key, function_no, code_offset, total(max(sectors, executed)) AS counted
                 FROM _site_totals GROUP BY 1, 2, 3) USING (kernel_key, function_no, code_offset)
      GROUP BY 1, 2)
GROUP BY 1;

CREATE TEMP TABLE summary AS
SELECT CASE WHEN min(run_id) = max(run_id) THEN run_id END AS run_id,
       CASE WHEN min(device) = max(device) THEN device END AS device,
       kernel_id, kernel, mangled_name, count(*) AS runs, sum(launches) AS launches,
       min(launches_exact) AS launches_exact, sum(timed_launches) AS timed_launches,
       total(est_total_ns) / sum(launches * (mean_ns IS NOT NULL)) AS mean_ns,
       min(mean_ns) AS least_mean_ns, max(mean_ns) AS most_mean_ns,
       sum(est_total_ns) AS est_total_ns, registers, stack_bytes, stack_bounded,
       total(span * theoretical_occupancy) / sum(span * (theoretical_occupancy IS NOT NULL))
           AS theoretical_occupancy,
       total(span * achieved_occupancy) / sum(span * (achieved_occupancy IS NOT NULL))
           AS achieved_occupancy,
       max(occupancy_limiter) AS occupancy_limiter,
       total(1.0 * weight * local_loads) / sum(weight * (local_loads IS NOT NULL)) AS local_loads,
       total(1.0 * weight * local_stores) / sum(weight * (local_stores IS NOT NULL)) AS local_stores,
       total(1.0 * weight * local_load_sectors) / sum(weight * (counts_source IS NOT NULL))
           AS local_load_sectors,
       total(1.0 * weight * local_store_sectors) / sum(weight * (counts_source IS NOT NULL))
           AS local_store_sectors,
       max(counts_source) AS counts_source, max(missing_reason) AS missing_reason,
       total(1.0 * weight * calls) / sum(weight * (calls IS NOT NULL)) AS calls,
       total(span * est_lost_pct) / sum(span * (est_lost_pct IS NOT NULL)) AS est_lost_pct,
       max(nvtx_range) AS nvtx_range,
       min(verdict = 'none') AS _is_clean, avg(l1_hit_pct) AS _l1_hit_pct,
       avg(instructions) AS _instructions, min(counted_pct) AS _counted_pct,
       max(rerun_would_help) AS _rerun_would_help, max(sass_reason) AS _sass_reason,
       kernel_key AS _kernel_key
FROM per_device
GROUP BY kernel_key,
         CASE WHEN ?1 OR (SELECT count(*) FROM shipped_runs) = 1 THEN run_id || ' ' || device END;

CREATE TEMP VIEW ranked AS
SELECT s.*, 100.0 * est_total_ns / (SELECT sum(est_total_ns) FROM summary) AS gpu_time_pct,
       est_total_ns * est_lost_pct / 100 AS est_lost_ns,
       CASE WHEN _is_clean THEN 'none' WHEN est_lost_pct IS NULL THEN 'not_measured'
            WHEN est_lost_pct = 0 THEN 'never_executed'
            WHEN est_lost_pct < 5 THEN 'minor' ELSE 'costly' END AS verdict,
       CASE WHEN calls > 0 AND 4 * calls > 8 * (local_loads + local_stores) THEN 'calls'
            WHEN cause IS NOT NULL THEN cause
            WHEN calls IS NOT 0 AND NOT _is_clean AND (SELECT may_call FROM kernels
                                                       WHERE kernel_key = _kernel_key) THEN 'calls'
            WHEN est_lost_pct > 0 THEN 'unknown' END AS main_cause,
       CASE WHEN (SELECT may_call IS NOT NULL FROM kernels WHERE kernel_key = _kernel_key)
            THEN coalesce(sites, 0) END AS sites,
       CASE WHEN (SELECT may_call IS NOT NULL FROM kernels WHERE kernel_key = _kernel_key)
            THEN coalesce(sites_in_loops, 0) END AS sites_in_loops
FROM summary s LEFT JOIN main_causes ON kernel_key = _kernel_key;

CREATE TEMP TABLE usual_shapes (kernel_key INTEGER PRIMARY KEY, hint, launches);
INSERT INTO usual_shapes
SELECT kernel_key, '[' || (grid_x * grid_y * grid_z) || 'x' || (block_x * block_y * block_z) || ']',
       max(launches)
FROM shapes GROUP BY 1;
