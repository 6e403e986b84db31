-- What the run before a rerun learned of each shape, in the order of struct past_shape. Where its runs differ,
-- the rerun measures what any of them lacks, and trusts the slowest.
SELECT kernel_key, grid_x, grid_y, grid_z, block_x, block_y, block_z, dynamic_shared_bytes,
       count(c.samples) = count(*), max(sass_pending), coalesce(max(alone_ns), -1),
       max(instructions)
FROM shapes LEFT JOIN counter_totals c USING (run_id, shape_no)
WHERE grid_x IS NOT NULL
GROUP BY 1, 2, 3, 4, 5, 6, 7, 8;
