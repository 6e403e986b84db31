-- Adds the measurements of the one run in `input` to the run that it repeats: the earliest of the
-- same rank that has not been repeated yet, by preference with the same command. Launches are not
-- added, and neither are shapes that only the rerun had.
INSERT INTO run_map
SELECT i.run_id, m.run_id, 0
FROM input.runs i JOIN main.runs m ON m.rank IS i.rank AND m.passes = 1
ORDER BY m.command = i.command DESC, m.run_id LIMIT 1;

UPDATE main.runs SET passes = 2 WHERE run_id IN (SELECT run_id FROM run_map);

INSERT INTO shape_map
SELECT i.run_id, i.shape_no, m.run_id, m.shape_no,
       NOT EXISTS (SELECT 1 FROM main.counter_totals c
                   WHERE c.run_id = m.run_id AND c.shape_no = m.shape_no),
       NOT EXISTS (SELECT 1 FROM main.sass_totals s
                   WHERE s.run_id = m.run_id AND s.shape_no = m.shape_no)
FROM input.shapes i
JOIN run_map p ON p.old_run = i.run_id
JOIN main.shapes m ON m.run_id = p.run_id AND m.device = i.device AND m.kernel_key = i.kernel_key
 AND (m.grid_x, m.grid_y, m.grid_z, m.block_x, m.block_y, m.block_z, m.dynamic_shared_bytes)
  IS (i.grid_x, i.grid_y, i.grid_z, i.block_x, i.block_y, i.block_z, i.dynamic_shared_bytes);

-- Times are those of one execution, as the launches are. The rerun's stand in where they are of a better
-- kind: undisturbed for marked, or marked for none.
UPDATE main.shapes AS m
SET (timed_launches, timed_ns, timed_ns_squared, gap_launches, est_gap_ns,
     marked_launches, marked_ns, time_reason, time_reason_code)
  = (i.timed_launches, i.timed_ns, i.timed_ns_squared, i.gap_launches, i.est_gap_ns,
     i.marked_launches, i.marked_ns, i.time_reason, i.time_reason_code)
FROM shape_map p JOIN input.shapes i ON i.run_id = p.old_run AND i.shape_no = p.old_shape
WHERE m.run_id = p.run_id AND m.shape_no = p.shape_no
  AND m.timed_launches = 0 AND (i.timed_launches OR i.marked_launches AND m.marked_launches = 0);

UPDATE main.shapes AS m
SET sass_pending = m.sass_pending AND i.sass_pending,
    sass_reason = CASE WHEN m.sass_pending THEN i.sass_reason ELSE m.sass_reason END,
    sass_reason_code = CASE WHEN m.sass_pending THEN i.sass_reason_code ELSE m.sass_reason_code END
FROM shape_map p JOIN input.shapes i ON i.run_id = p.old_run AND i.shape_no = p.old_shape
WHERE m.run_id = p.run_id AND m.shape_no = p.shape_no;

-- A kernel's samples are those of one execution too: the one that has more of them.
INSERT INTO resampled
SELECT DISTINCT i.device, i.kernel_key
FROM input.sampled_kernels i
JOIN run_map p ON p.old_run = i.run_id
JOIN main.shapes s ON s.run_id = p.run_id AND s.device = i.device AND s.kernel_key = i.kernel_key
LEFT JOIN main.sampled_kernels m
     ON m.run_id = p.run_id AND m.device = i.device AND m.kernel_key = i.kernel_key
WHERE i.samples > coalesce(m.samples, -1);

DELETE FROM main.stall_samples
WHERE run_id IN (SELECT run_id FROM run_map) AND (device, kernel_key) IN resampled;
DELETE FROM main.site_samples
WHERE run_id IN (SELECT run_id FROM run_map) AND (device, kernel_key) IN resampled;
DELETE FROM main.function_samples
WHERE run_id IN (SELECT run_id FROM run_map) AND (device, kernel_key) IN resampled;
DELETE FROM main.instruction_samples
WHERE run_id IN (SELECT run_id FROM run_map) AND (device, kernel_key) IN resampled;
DELETE FROM main.sampled_kernels
WHERE run_id IN (SELECT run_id FROM run_map) AND (device, kernel_key) IN resampled;
