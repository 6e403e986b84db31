-- Makes the table `listed`: a row for each launch shape of the chosen kernels.
CREATE TEMP TABLE listed AS
SELECT run_id, device, kernel_id, kernel, grid_x, grid_y, grid_z, block_x, block_y, block_z,
       shared_bytes, launches, est_total_ns, registers, blocks_per_multiprocessor,
       theoretical_occupancy, achieved_occupancy, occupancy_limiter, next_occupancy, next_registers,
       next_shared_bytes,
       1.0 * grid_x * grid_y * grid_z / (blocks_per_multiprocessor * multiprocessors) AS waves,
       CASE WHEN achieved_occupancy IS NULL THEN counters_reason END AS missing_reason,
       1 AS can_launch, architecture
FROM launch_shapes JOIN devices USING (run_id, device)
WHERE kernel_id IN (SELECT kernel_id FROM kernels WHERE kernel_key IN chosen);
