-- Whether the runs after number ?1 launched other kernels or shapes than the program as shipped.
EXISTS (SELECT 1
        FROM shapes JOIN kernels USING (kernel_key) JOIN runs USING (run_id)
        WHERE run_id > ?1 OR runs.variant IS NULL
        GROUP BY name, grid_x, grid_y, grid_z, block_x, block_y, block_z, dynamic_shared_bytes
        HAVING min(run_id > ?1) = max(run_id > ?1))
