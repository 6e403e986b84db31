-- What the verbs' queries share.
-- A sweep's variants are left out of all but its own table.
CREATE TEMP VIEW shipped_runs AS SELECT run_id FROM runs WHERE variant IS NULL;
CREATE TEMP TABLE chosen (kernel_key INTEGER PRIMARY KEY);
