-- Adds the runs of `input` that are not here yet, each under a new number.
INSERT INTO run_map
SELECT run_id, (SELECT coalesce(max(run_id), 0) FROM main.runs) + row_number() OVER (ORDER BY run_id)
FROM input.runs WHERE NOT EXISTS (SELECT 1 FROM main.runs m WHERE m.uid = input.runs.uid);

INSERT INTO main.runs
SELECT new, uid, source, started_at, elapsed_ns, command, directory, host, pid, rank,
       spillscope_version, driver_version, cuda_version, cupti_version, cupti_path, complete,
       passes, dropped_records, bad_timestamps, uncounted_launches, variant
FROM input.runs JOIN run_map ON old = run_id;

INSERT INTO main.run_settings
SELECT new, name, value FROM input.run_settings JOIN run_map ON old = run_id;

INSERT INTO main.devices
SELECT new, device, name, uuid, architecture, multiprocessors, threads_per_multiprocessor,
       registers_per_multiprocessor, shared_bytes_per_multiprocessor, clock_khz, memory_clock_khz,
       memory_bus_bits, l2_bytes, stack_limit_bytes
FROM input.devices JOIN run_map ON old = run_id;

INSERT INTO main.shapes
SELECT new, shape_no, device, kernel_key, grid_x, grid_y, grid_z, block_x, block_y, block_z,
       dynamic_shared_bytes, launches, graph_launches, launches_exact, blocks_per_multiprocessor,
       theoretical_occupancy, occupancy_limiter, next_occupancy, next_registers, next_shared_bytes,
       register_steps, nvtx_range, timed_launches, timed_ns, timed_ns_squared, gap_launches,
       est_gap_ns, marked_launches, marked_ns, alone_ns, sass_pending,
       time_reason, counters_reason, sass_reason
FROM input.shapes JOIN run_map ON old = run_id;

INSERT INTO main.sweep_variants
SELECT new, shipped_kernel_key, kernel_key, variant, register_limit, reason
FROM input.sweep_variants JOIN run_map ON old = run_id;

INSERT INTO shape_map
SELECT run_id, shape_no, new, shape_no, 1, 1 FROM input.shapes JOIN run_map ON old = run_id;
