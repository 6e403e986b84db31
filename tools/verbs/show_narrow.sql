-- Leaves only the shapes and samples of the kernel with key ?1, in the run that `wanted_run` names, or
-- else in the run and on the device where it takes the longest. SQLite works most views out whole
-- before it joins them, so they would take a thousand times as long for a thousand ranks. The file is
-- not changed: database_open made these two tables temporary views.
INSERT INTO shown_run
SELECT run_id, device, count(*) OVER () AS runs FROM _kernel_figures
WHERE kernel_key = ?1 AND (run_id IN wanted_run OR NOT EXISTS (SELECT 1 FROM wanted_run))
ORDER BY run_id IN shipped_runs DESC, mean_ns * launches DESC, run_id, device LIMIT 1;

CREATE TEMP TABLE shown_shapes AS
SELECT s.* FROM shown_run r JOIN shapes s ON s.run_id = r.run_id AND s.device IS r.device
WHERE kernel_key = ?1;
CREATE UNIQUE INDEX temp.shown_shapes_by_number ON shown_shapes (run_id, shape_no);
DROP VIEW temp.shapes;
CREATE TEMP VIEW shapes AS SELECT * FROM shown_shapes;

CREATE TEMP TABLE shown_samples AS
SELECT s.* FROM shown_run JOIN sampled_kernels s USING (run_id, device) WHERE kernel_key = ?1;
DROP VIEW temp.sampled_kernels;
CREATE TEMP VIEW sampled_kernels AS SELECT * FROM shown_samples;

SELECT ?1 AS kernel_key;
