-- Copies the code of the attached recording `input`. Equal keys mean equal code.
INSERT OR IGNORE INTO main.kernels SELECT * FROM input.kernels;
INSERT OR IGNORE INTO main.functions SELECT * FROM input.functions;
INSERT OR IGNORE INTO main.access_sites SELECT * FROM input.access_sites;
INSERT OR IGNORE INTO main.call_sites SELECT * FROM input.call_sites;
INSERT OR IGNORE INTO main.line_tables SELECT * FROM input.line_tables;

-- merge_runs.sql or merge_rerun.sql says which shape each of the input's becomes.
CREATE TEMP TABLE run_map (old INTEGER PRIMARY KEY, new INTEGER NOT NULL);
CREATE TEMP TABLE shape_map (
    old_run INTEGER, old_shape INTEGER, run_id INTEGER, shape_no INTEGER,
    takes_counters INTEGER, takes_sass INTEGER,
    PRIMARY KEY (old_run, old_shape)
);
