-- Which run and which shape each of those in the attached recording `input` becomes.
-- merge_runs.sql or merge_rerun.sql fills the maps, and merge.c copies the tables along them.
CREATE TEMP TABLE IF NOT EXISTS run_map (
    old_run INTEGER PRIMARY KEY, run_id INTEGER NOT NULL,
    is_new INTEGER NOT NULL -- 0 if it only adds measurements to a run that is here
);
CREATE TEMP TABLE IF NOT EXISTS shape_map (
    old_run INTEGER, old_shape INTEGER, run_id INTEGER, shape_no INTEGER,
    takes_counters INTEGER, takes_sass INTEGER,
    PRIMARY KEY (old_run, old_shape)
);
-- The kernels whose samples a rerun replaces.
CREATE TEMP TABLE IF NOT EXISTS resampled (
    device INTEGER, kernel_key INTEGER, PRIMARY KEY (device, kernel_key)
);
DELETE FROM resampled;
DELETE FROM run_map;
DELETE FROM shape_map;
