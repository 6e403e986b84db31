-- Leaves each kernel only the shapes and samples of the run that the page shows. The views start from
-- these, and SQLite works most of them out whole before it joins them, so from here on they take
-- hardly longer for a thousand ranks than for one. The file is not changed: database_open has put a
-- temporary view in front of each table.
CREATE TEMP TABLE shown_shapes AS
SELECT s.* FROM kernel_runs r
CROSS JOIN shapes own ON own.kernel_key = r.kernel_key AND own.run_id = r.run_id AND own.device IS r.device
-- Asked for more than its index holds, SQLite would read all of a run's shapes for each kernel.
CROSS JOIN shapes s ON s.run_id = own.run_id AND s.shape_no = own.shape_no;
CREATE UNIQUE INDEX temp.shown_shapes_by_number ON shown_shapes (run_id, shape_no);
CREATE INDEX temp.shown_shapes_by_kernel ON shown_shapes (kernel_key, run_id, device);
DROP VIEW temp.shapes;
CREATE TEMP VIEW shapes AS SELECT * FROM shown_shapes;

CREATE TEMP TABLE shown_sampled_kernels AS
SELECT s.* FROM kernel_runs CROSS JOIN sampled_kernels s USING (run_id, device, kernel_key);
CREATE UNIQUE INDEX temp.shown_sampled_kernels_by_key
ON shown_sampled_kernels (run_id, device, kernel_key);
DROP VIEW temp.sampled_kernels;
CREATE TEMP VIEW sampled_kernels AS SELECT * FROM shown_sampled_kernels;

CREATE TEMP TABLE shown_site_samples AS
SELECT s.* FROM kernel_runs CROSS JOIN site_samples s USING (run_id, device, kernel_key);
CREATE UNIQUE INDEX temp.shown_site_samples_by_key
ON shown_site_samples (run_id, device, kernel_key, function_no, code_offset);
DROP VIEW temp.site_samples;
CREATE TEMP VIEW site_samples AS SELECT * FROM shown_site_samples;

CREATE TEMP TABLE shown_function_samples AS
SELECT s.* FROM kernel_runs CROSS JOIN function_samples s USING (run_id, device, kernel_key);
CREATE UNIQUE INDEX temp.shown_function_samples_by_key
ON shown_function_samples (run_id, device, kernel_key, function_no);
DROP VIEW temp.function_samples;
CREATE TEMP VIEW function_samples AS SELECT * FROM shown_function_samples;

-- The page's queries would each work these out again, some of them twice.
CREATE TEMP TABLE shown_site_totals AS SELECT * FROM _site_totals;
CREATE UNIQUE INDEX temp.shown_site_totals_by_site
ON shown_site_totals (kernel_key, function_no, code_offset, run_id, device);
DROP VIEW temp._site_totals;
CREATE TEMP VIEW _site_totals AS SELECT * FROM shown_site_totals;

CREATE TEMP TABLE shown_unplaced_traffic AS SELECT * FROM _unplaced_traffic;
CREATE UNIQUE INDEX temp.shown_unplaced_traffic_by_kernel
ON shown_unplaced_traffic (kernel_key, run_id, device);
DROP VIEW temp._unplaced_traffic;
CREATE TEMP VIEW _unplaced_traffic AS SELECT * FROM shown_unplaced_traffic;
