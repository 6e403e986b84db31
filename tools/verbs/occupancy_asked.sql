-- The blocks to calculate an occupancy for, with the columns of `listed`; occupancy.c fills in the
-- results. The table `asked` has --block and --shared. What they leave open is as the kernel was
-- launched, or else its launch bound and no dynamic shared memory.
WITH blocks AS (
    SELECT s.kernel_key, CASE WHEN min(s.run_id) = max(s.run_id) THEN min(s.run_id) END AS run_id,
           coalesce(d.architecture, k.architecture) AS on_architecture,
           coalesce(asked.x, block_x, nullif(launch_bound_threads, 0)) AS threads_x,
           coalesce(asked.y, block_y, launch_bound_threads > 0 OR NULL) AS threads_y,
           coalesce(asked.z, block_z, launch_bound_threads > 0 OR NULL) AS threads_z,
           coalesce(asked.shared, dynamic_shared_bytes, 0) AS dynamic_bytes
    FROM asked, shapes s JOIN kernels k ON k.kernel_key = s.kernel_key
    LEFT JOIN devices d ON d.run_id = s.run_id AND d.device = s.device
    WHERE s.kernel_key IN chosen AND (block_x IS NOT NULL OR s.kernel_key NOT IN
                                      (SELECT kernel_key FROM shapes WHERE block_x IS NOT NULL))
    GROUP BY 1, 3, 4, 5, 6, 7)
SELECT run_id, NULL AS device, kernel_id, name AS kernel, NULL AS grid_x, NULL AS grid_y, NULL AS grid_z,
       threads_x AS block_x, threads_y AS block_y, threads_z AS block_z,
       static_shared_bytes + dynamic_bytes AS shared_bytes, NULL AS launches, NULL AS est_total_ns, registers,
       NULL AS blocks_per_multiprocessor, NULL AS theoretical_occupancy, NULL AS achieved_occupancy,
       NULL AS occupancy_limiter, NULL AS next_occupancy, NULL AS next_registers, NULL AS next_shared_bytes,
       NULL AS waves,
       CASE WHEN kernel_key IN _unlinked_kernels
            THEN 'the device link can still raise its registers; inspect what is linked'
            WHEN threads_x IS NULL THEN 'it has no launch bounds; give --block'
            WHEN registers + static_shared_bytes + on_architecture IS NULL
            THEN coalesce(unread_reason, 'its registers or shared memory are not known') END AS missing_reason,
       NULL AS can_launch, on_architecture AS architecture,
       threads_x * threads_y * threads_z AS threads, launch_bound_threads,
       required_block_threads, barriers
FROM blocks JOIN kernels USING (kernel_key);
