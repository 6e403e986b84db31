-- The kernels of the program as shipped, those with the most time first.
WITH
spans AS (SELECT *, timed_ns + est_gap_ns + marked_ns AS span_ns FROM shapes),
-- The steps are those of the shape that takes the most time. A shape past the cap may have any block
-- that the kernel's bounds and registers allow: this is sweep_plan_most_registers the other way round.
totals AS (
    SELECT kernel_key, total(span_ns) AS total_ns, max(dynamic_shared_bytes) AS most_dynamic_bytes,
           max(coalesce(block_x * block_y * block_z,
                        min(coalesce(launch_bound_threads, 1024),
                            coalesce(512 / ((registers + 7) / 8 * 8) * 128, 1024)))) AS block,
           substr(max(printf('%020d', span_ns) || register_steps), 21) AS register_steps
    FROM spans JOIN kernels USING (kernel_key) GROUP BY 1),
-- The shape to replay. Every process should come to the middle one of its launches.
replayable AS (
    SELECT kernel_key, grid_x, grid_y, grid_z, block_x, block_y, block_z, dynamic_shared_bytes,
           min(launches - graph_launches) / 2 AS launches_before,
           total(span_ns) / max(1, total(timed_launches + gap_launches + marked_launches)) AS usual_ns,
           row_number() OVER (PARTITION BY kernel_key ORDER BY
                              total(span_ns * (launches - graph_launches) / launches) DESC) AS place
    FROM spans WHERE grid_x IS NOT NULL AND launches > graph_launches
    GROUP BY 1, 2, 3, 4, 5, 6, 7, 8),
causes AS (
    SELECT kernel_key, max(cause = 'spill') AS has_spills, max(cause = 'array') AS has_arrays
    FROM access_sites GROUP BY 1)
SELECT kernel_key, kernel_id, name AS kernel, mangled_name, cubin_key, registers, register_limit,
       registers_set_by, stack_bytes, compiler_version, may_call, block, register_steps,
       100 * total_ns / sum(total_ns) OVER () AS time_pct, count(*) OVER (PARTITION BY name) AS namesakes,
       has_spills, has_arrays,
       kernel_key IN (SELECT kernel_key FROM call_sites WHERE kind = 'direct') AS has_direct_calls,
       EXISTS (SELECT 1 FROM call_sites WHERE external_name = 'malloc') AS program_uses_heap,
       grid_x, grid_y, grid_z, block_x, block_y, block_z, dynamic_shared_bytes, launches_before,
       usual_ns, (SELECT min(architecture) FROM devices) AS architecture,
       -- Past 48 kB in all, a launch with dynamic shared memory needs an attribute that the program
       -- has not set, and before sm_90 static shared memory ends there. The driver keeps 1 kB of a
       -- multiprocessor's for each block.
       CASE WHEN most_dynamic_bytes OR (SELECT min(architecture) FROM devices) < 90
            THEN max(0, 49152 - coalesce(most_dynamic_bytes, 0))
            ELSE (SELECT min(shared_bytes_per_multiprocessor) - 1024 FROM devices)
       END AS most_static_shared_bytes
FROM totals JOIN kernels USING (kernel_key) LEFT JOIN causes USING (kernel_key)
LEFT JOIN (SELECT * FROM replayable WHERE place = 1) USING (kernel_key)
ORDER BY total_ns DESC;
