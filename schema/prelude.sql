-- What the verbs' queries share. A sweep's variants are left out of all but its own table.
CREATE TEMP VIEW IF NOT EXISTS shipped_runs AS SELECT run_id FROM runs WHERE variant IS NULL;
CREATE TEMP TABLE IF NOT EXISTS chosen (kernel_key INTEGER PRIMARY KEY);

CREATE TEMP TABLE IF NOT EXISTS wanted_run (run_id);

-- For after summary_make.
CREATE TEMP VIEW IF NOT EXISTS named AS
SELECT (SELECT name FROM kernels WHERE kernel_key = _kernel_key) AS kernel,
       (SELECT mangled_name FROM kernels WHERE kernel_key = _kernel_key) AS mangled_name, *
FROM summary;
