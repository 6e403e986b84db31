-- Kernels and launch shapes. docs/database.md describes the public views; those that start with
-- an underscore are steps on the way.

CREATE VIEW run_info AS
SELECT run_id, source, started_at, elapsed_ns, command, directory, host, pid, rank, complete,
       passes, spillscope_version, driver_version, cuda_version, cupti_version, cupti_path,
       (SELECT group_concat(name, ', ') FROM devices d WHERE d.run_id = r.run_id) AS devices,
       (SELECT group_concat(name || '=' || value, ' ') FROM run_settings s
        WHERE s.run_id = r.run_id) AS settings,
       (SELECT group_concat(note, char(10)) FROM run_notes n WHERE n.run_id = r.run_id) AS notes,
       dropped_records, bad_timestamps, uncounted_launches, variant
FROM runs r;

-- For finding the shapes of one kernel, run and device. Asked for all of a shape, SQLite would find it
-- by its run, and read every shape of that run. The index alone answers for `i`, so it is chosen.
CREATE VIEW _kernel_shapes AS
SELECT i.kernel_key, i.run_id, i.device, i.shape_no, s.launches
FROM shapes i CROSS JOIN shapes s ON s.run_id = i.run_id AND s.shape_no = i.shape_no;

-- The best figure that there is for each shape. The instruction counters miss generic accesses that
-- reach local memory, so SASS counts win, and a counter's 0 beside sectors is no count.
CREATE VIEW _shape_counts AS
SELECT s.*, coalesce(s.launches, 1) AS weight, k.may_use_local, k.may_call,
       -- A rerun can have launched more than the run that is counted, and format 1 added both up.
       CASE WHEN timed_launches > launches
             AND (SELECT passes FROM runs r WHERE r.run_id = s.run_id) > 1
            THEN launches ELSE timed_launches END AS timed_of_launches,
       CASE WHEN timed_launches THEN (timed_ns + est_gap_ns) / (timed_launches + gap_launches)
            WHEN marked_launches THEN 1.0 * marked_ns / marked_launches END AS mean_ns,
       c.achieved_occupancy,
       CASE WHEN t.samples THEN 'sass' WHEN c.samples THEN 'counters'
            WHEN NOT may_use_local THEN 'code' END AS counts_source,
       coalesce(t.instructions, c.instructions) AS instructions,
       CASE WHEN t.samples THEN t.local_loads
            WHEN c.local_loads OR NOT c.local_load_sectors THEN c.local_loads
            WHEN c.samples IS NULL AND NOT may_use_local THEN 0 END AS local_loads,
       CASE WHEN t.samples THEN t.local_stores
            WHEN c.local_stores OR NOT c.local_store_sectors THEN c.local_stores
            WHEN c.samples IS NULL AND NOT may_use_local THEN 0 END AS local_stores,
       coalesce(t.local_load_sectors, c.local_load_sectors, nullif(may_use_local, 1))
           AS local_load_sectors,
       coalesce(t.local_store_sectors, c.local_store_sectors, nullif(may_use_local, 1))
           AS local_store_sectors,
       c.local_load_miss_sectors,
       -- The trace adds 8 instructions to each warp, so a kernel of few has no figure.
       CASE WHEN c.instructions >= 200.0 * grid_x * grid_y * grid_z
                                   * ((block_x * block_y * block_z + 31) / 32)
            THEN 1.0 * c.thread_instructions / c.instructions END AS active_threads,
       CASE WHEN may_call IS NOT NULL THEN coalesce(t.calls, nullif(may_call, 1)) END AS calls,
       CASE WHEN t.samples THEN t.shared_spills
            WHEN NOT may_use_local
              OR NOT EXISTS (SELECT 1 FROM access_sites a
                             WHERE a.kernel_key = s.kernel_key AND space = 'shared') THEN 0
       END AS shared_spills,
       t.system_calls, k.registers_set_by,
       -- SASS metrics do not see into printf and malloc, and the counters do.
       CASE WHEN t.system_calls THEN max(0, c.local_loads + c.local_stores - t.local_loads
                                            - t.local_stores) END AS system_accesses,
       c.local_loads AS counter_loads, c.local_stores AS counter_stores,
       c.local_load_sectors AS counter_load_sectors, c.local_store_sectors AS counter_store_sectors,
       t.local_loads AS sass_loads, t.local_stores AS sass_stores,
       t.local_load_sectors AS sass_load_sectors, t.local_store_sectors AS sass_store_sectors
FROM shapes s
JOIN kernels k ON k.kernel_key = s.kernel_key
LEFT JOIN counter_totals c ON c.run_id = s.run_id AND c.shape_no = s.shape_no
LEFT JOIN sass_totals t ON t.run_id = s.run_id AND t.shape_no = s.shape_no;

-- The estimate of lost time; docs/estimates.md explains it and its constants. Cycles are those of
-- one multiprocessor, summed over the ones that the grid fills.
CREATE VIEW _shape_cycles AS
SELECT s.*, min(multiprocessors, 1.0 * grid_x * grid_y * grid_z) AS busy_multiprocessors,
       multiprocessors,
       min(100, 100.0 * grid_x * grid_y * grid_z / multiprocessors / blocks_per_multiprocessor)
           AS grid_pct,
       mean_ns * clock_khz / 1e6 * min(multiprocessors, 1.0 * grid_x * grid_y * grid_z) AS cycles,
       max(1, coalesce(achieved_occupancy, theoretical_occupancy, 50)
              * threads_per_multiprocessor / 3200.0) AS warps,
       coalesce(local_loads, local_load_sectors / 4) + coalesce(local_stores, local_store_sectors / 4)
           + coalesce(shared_spills, 0) AS accesses,
       max(local_load_sectors / 4.0, 2 * local_store_sectors) + coalesce(shared_spills, 0)
           + 6 * min(local_load_sectors, coalesce(local_load_miss_sectors, 0)) AS pipe_cycles
FROM _shape_counts s LEFT JOIN devices d ON d.run_id = s.run_id AND d.device = s.device;

CREATE VIEW _shape_figures AS
SELECT *,
       CASE WHEN local_load_sectors OR local_store_sectors OR accesses OR calls
            THEN min(99.0, 100 * coalesce(
                     (max(min(pipe_cycles, max(accesses / 4.0, cycles - (instructions - accesses) / 3.8))
                          + 2.5 * coalesce(calls, 0),
                          (12 * accesses + 70 * coalesce(calls, 0)) / warps)
                      + 4000 * coalesce(system_calls, 0) * busy_multiprocessors) / cycles,
                     (accesses + 10.0 * coalesce(calls, 0)) / instructions)
                 + CASE WHEN registers_set_by = 'callee' AND occupancy_limiter = 'registers'
                        THEN coalesce(30 - 30 * theoretical_occupancy / next_occupancy, 0) ELSE 0 END)
            WHEN NOT (local_load_sectors OR shared_spills OR calls) THEN 0
       END AS est_lost_pct
FROM _shape_cycles;

CREATE VIEW launch_shapes AS
SELECT run_id, device, kernel_id, name AS kernel, grid_x, grid_y, grid_z, block_x, block_y, block_z,
       static_shared_bytes + dynamic_shared_bytes AS shared_bytes, dynamic_shared_bytes,
       mangled_name, launches, graph_launches, launches_exact,
       timed_of_launches AS timed_launches, marked_launches,
       mean_ns, mean_ns * launches AS est_total_ns, registers, stack_bytes, stack_bounded,
       blocks_per_multiprocessor, theoretical_occupancy, achieved_occupancy, occupancy_limiter,
       next_occupancy, next_registers, next_shared_bytes, register_steps, nvtx_range,
       instructions, local_loads, local_stores, local_load_sectors, local_store_sectors,
       local_load_miss_sectors, counts_source,
       CASE WHEN mean_ns IS NULL THEN time_reason
            WHEN achieved_occupancy IS NULL THEN counters_reason
            WHEN calls + local_loads + local_stores IS NULL
            THEN coalesce(unread_reason, sass_reason) END AS missing_reason,
       calls, est_lost_pct,
       verdict,
       time_reason, counters_reason, sass_reason, system_accesses,
       counter_loads, counter_stores, counter_load_sectors, counter_store_sectors,
       sass_loads, sass_stores, sass_load_sectors, sass_store_sectors
FROM (SELECT *, #include "verdict.inc" AS verdict FROM _shape_figures)
JOIN kernels USING (kernel_key)
WHERE launches IS NOT NULL;

-- Counts are weighted by launches, occupancy and loss by time. Where all shapes agree, their value
-- is taken as it is, so a whole number stays one.
CREATE VIEW _kernel_figures AS
SELECT run_id, device, kernel_key, count(*) AS shapes, sum(launches) AS launches,
       sum(graph_launches) AS graph_launches, min(launches_exact) AS launches_exact,
       CASE WHEN count(launches) THEN sum(timed_of_launches) END AS timed_launches,
       CASE WHEN count(launches) THEN sum(marked_launches) END AS marked_launches,
       total(weight * mean_ns) / sum(weight * (mean_ns IS NOT NULL)) AS mean_ns,
       CASE WHEN min(theoretical_occupancy) = max(theoretical_occupancy)
            THEN min(theoretical_occupancy)
            ELSE total(span * theoretical_occupancy)
                 / sum(span * (theoretical_occupancy IS NOT NULL)) END AS theoretical_occupancy,
       total(span * achieved_occupancy) / sum(span * (achieved_occupancy IS NOT NULL))
           AS achieved_occupancy,
       -- That of the shape which takes the most time.
       substr(max(printf('%024.0f', span) || occupancy_limiter), 25) AS occupancy_limiter,
       total(1.0 * weight * instructions) / sum(weight * (instructions IS NOT NULL))
           AS instructions,
       CASE WHEN min(local_loads) = max(local_loads) THEN min(local_loads)
            ELSE total(1.0 * weight * local_loads) / sum(weight * (local_loads IS NOT NULL))
       END AS local_loads,
       CASE WHEN min(local_stores) = max(local_stores) THEN min(local_stores)
            ELSE total(1.0 * weight * local_stores) / sum(weight * (local_stores IS NOT NULL))
       END AS local_stores,
       CASE WHEN min(local_load_sectors) = max(local_load_sectors) THEN min(local_load_sectors)
            ELSE total(1.0 * weight * local_load_sectors)
                 / sum(weight * (counts_source IS NOT NULL)) END AS local_load_sectors,
       CASE WHEN min(local_store_sectors) = max(local_store_sectors) THEN min(local_store_sectors)
            ELSE total(1.0 * weight * local_store_sectors)
                 / sum(weight * (counts_source IS NOT NULL)) END AS local_store_sectors,
       100 - 100 * total(1.0 * weight * local_load_miss_sectors)
             / total(1.0 * weight * counter_load_sectors) AS l1_hit_pct,
       CASE WHEN min(calls) = max(calls) THEN min(calls)
            ELSE total(1.0 * weight * calls) / sum(weight * (calls IS NOT NULL)) END AS calls,
       CASE WHEN max(counts_source = 'sass') AND max(counts_source = 'counters')
            THEN 'sass+counters' ELSE max(counts_source) END AS counts_source,
       100.0 * sum(launches * (counts_source IS NOT NULL)) / sum(launches) AS counted_pct,
       total(span * est_lost_pct) / sum(span * (est_lost_pct IS NOT NULL)) AS est_lost_pct,
       total(1.0 * weight * system_accesses) / sum(weight * (system_accesses IS NOT NULL))
           AS system_accesses,
       total(weight * cycles) / sum(weight * (cycles IS NOT NULL)) AS cycles,
       100 * total(span * (counts_source = 'sass')) / total(span) AS sass_time_pct,
       total(span * active_threads) / sum(span * (active_threads IS NOT NULL)) AS active_threads,
       total(span * coalesce(active_threads, 32)) / total(span) AS most_active_threads,
       total(span * grid_pct) / sum(span * (grid_pct IS NOT NULL)) AS grid_pct,
       100 * total(span * busy_multiprocessors / multiprocessors) / sum(span * (grid_pct IS NOT NULL))
           AS multiprocessors_pct,
       max(sass_pending) AS rerun_would_help,
       substr(min(printf('%09d', shape_no) || nvtx_range), 10) AS nvtx_range,
       max(time_reason) AS time_reason, max(counters_reason) AS counters_reason,
       max(sass_reason) AS sass_reason
FROM (SELECT *, weight * max(coalesce(mean_ns, 1.0), 1.0) AS span FROM _shape_figures)
GROUP BY kernel_key, run_id, device;

-- Kernels that were inspected before their device link. Format 1 did not say, but there a callee
-- shows it: one that is still outside the cubin, or that has more registers than its kernel.
CREATE VIEW _unlinked_kernels AS
SELECT k.kernel_key
FROM runs r CROSS JOIN shapes s ON s.run_id = r.run_id
CROSS JOIN kernels k ON k.kernel_key = s.kernel_key
WHERE r.source = 'inspect' AND CASE WHEN is_linked IS NOT NULL THEN NOT is_linked ELSE
      EXISTS (SELECT 1 FROM call_sites c WHERE c.kernel_key = k.kernel_key AND kind = 'direct'
                                           AND external_name IS NOT NULL)
      OR EXISTS (SELECT 1 FROM functions f WHERE f.kernel_key = k.kernel_key AND NOT address_taken
                                             AND f.registers > k.registers) END;

CREATE VIEW kernel_summary AS
SELECT run_id, device, kernel_id, name AS kernel, mangled_name, launches, launches_exact,
       timed_launches, mean_ns, mean_ns * launches AS est_total_ns, registers, stack_bytes,
       stack_bounded, theoretical_occupancy, achieved_occupancy, occupancy_limiter,
       local_loads, local_stores, local_load_sectors, local_store_sectors, counts_source,
       CASE WHEN mean_ns IS NULL THEN time_reason
            WHEN achieved_occupancy IS NULL THEN counters_reason
            WHEN calls + local_loads + local_stores IS NULL
            THEN coalesce(unread_reason, sass_reason) END AS missing_reason,
       calls, est_lost_pct,
       #include "verdict.inc" AS verdict,
       shapes, graph_launches, marked_launches, counted_pct, instructions, l1_hit_pct,
       architecture, compiler_version, register_limit, registers_set_by, launch_bound_threads,
       static_shared_bytes, time_reason, counters_reason, sass_reason, unread_reason,
       system_accesses, rerun_would_help, nvtx_range, kernel_key,
       kernel_key NOT IN _unlinked_kernels AS is_linked,
       samples, main_cause, cause_source, est_calls, other_limiter, other_limiter_pct,
       100 * charged_samples / samples AS stall_pct, cause_candidates, cause_reason, samples_reason,
       origin, compiled_from_ptx, is_debug, serialises_wgmma, active_threads
FROM _kernel_findings JOIN kernels USING (kernel_key);
