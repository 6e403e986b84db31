-- The blocks that each kernel was launched with.
SELECT DISTINCT kernel_key, architecture, block_x * block_y * block_z AS threads, dynamic_shared_bytes
FROM shapes JOIN devices USING (run_id, device) WHERE run_id IN shipped_runs AND block_x IS NOT NULL;
