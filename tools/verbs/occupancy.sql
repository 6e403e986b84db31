-- The rows of `occupancy`, from the table `listed`. If ?1 is set, the runs that launched one shape
-- of a kernel share a row, which has their spread and the slowest of them.
WITH numbered AS (
    SELECT listed.*, listed.rowid AS row_no, coalesce('rank ' || rank, 'run ' || run_id) AS who,
           ?1 AND launches IS NOT NULL AND variant IS NULL AND (SELECT count(*) > 1 FROM shipped_runs) AS is_shared
    FROM listed LEFT JOIN runs USING (run_id))
SELECT run_id, device, kernel_id, kernel, grid_x, grid_y, grid_z, block_x, block_y, block_z,
       shared_bytes, sum(launches) AS launches, sum(est_total_ns) AS est_total_ns, registers,
       blocks_per_multiprocessor, theoretical_occupancy, avg(achieved_occupancy) AS achieved_occupancy,
       occupancy_limiter, next_occupancy, next_registers, next_shared_bytes, waves,
       CASE WHEN count(achieved_occupancy) = 0 THEN max(missing_reason) END AS missing_reason,
       can_launch, architecture,
       NULL AS _label, '' AS _hint,
       CASE WHEN min(run_id) = max(run_id) AND (SELECT count(*) > 1 FROM runs) THEN run_id END AS _run,
       CASE WHEN min(run_id) < max(run_id) THEN count(DISTINCT run_id) END AS _runs,
       CASE WHEN min(device) = max(device) AND (SELECT count(DISTINCT device) > 1 FROM devices)
            THEN device END AS _device,
       CASE WHEN count(achieved_occupancy) > 1
            THEN printf('%.0f-%.0f%%', min(achieved_occupancy), max(achieved_occupancy)) END AS _spread,
       CASE WHEN min(run_id) < max(run_id)
            THEN substr(max(CASE WHEN est_total_ns THEN printf('%024.3f', est_total_ns / launches) || who END), 25)
       END AS _slowest,
       'sm_' || architecture AS _architecture,
       1.0 * grid_x * grid_y * grid_z AS _blocks, block_x * block_y * block_z AS _threads,
       CASE WHEN next_occupancy IS NULL THEN '' ELSE printf('%.0f%% at ', next_occupancy)
            || coalesce(next_registers || ' regs', '')
            || CASE WHEN next_registers AND next_shared_bytes IS NOT NULL THEN ', ' ELSE '' END
            || coalesce(next_shared_bytes || ' B shared', '') END AS _next
FROM numbered
GROUP BY CASE WHEN NOT is_shared THEN row_no END, kernel_id, grid_x, grid_y, grid_z, block_x, block_y,
         block_z, shared_bytes, blocks_per_multiprocessor, waves, architecture
ORDER BY sum(est_total_ns) DESC, sum(launches) DESC,
         CASE WHEN launches IS NULL THEN coalesce(theoretical_occupancy, 101) END,
         CASE WHEN launches IS NULL THEN registers END DESC, kernel_id, run_id, device, min(row_no);
