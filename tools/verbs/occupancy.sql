-- The rows of `occupancy`: one for each launch shape.
SELECT run_id, device, kernel_id, kernel, grid_x, grid_y, grid_z, block_x, block_y, block_z,
       shared_bytes, launches, est_total_ns, registers, blocks_per_multiprocessor,
       theoretical_occupancy, achieved_occupancy, occupancy_limiter, next_occupancy, next_registers,
       next_shared_bytes,
       1.0 * grid_x * grid_y * grid_z / (blocks_per_multiprocessor * multiprocessors) AS waves,
       CASE WHEN achieved_occupancy IS NULL THEN counters_reason END AS missing_reason,
       NULL AS _label, '' AS _hint,
       CASE WHEN (SELECT count(*) > 1 FROM runs) THEN run_id END AS _run,
       CASE WHEN (SELECT count(DISTINCT device) > 1 FROM devices) THEN device END AS _device,
       1.0 * grid_x * grid_y * grid_z AS _blocks, block_x * block_y * block_z AS _threads,
       CASE WHEN next_occupancy IS NULL THEN '' ELSE printf('%.0f%% at ', next_occupancy)
            || coalesce(next_registers || ' regs', '')
            || CASE WHEN next_registers AND next_shared_bytes IS NOT NULL THEN ', ' ELSE '' END
            || coalesce(next_shared_bytes || ' B shared', '') END AS _next
FROM launch_shapes JOIN devices USING (run_id, device)
WHERE kernel_id IN (SELECT kernel_id FROM kernels WHERE kernel_key IN chosen)
ORDER BY est_total_ns DESC, launches DESC, kernel_id, run_id, device;
