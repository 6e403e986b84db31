-- Names the sweep in each of its runs, so that a merge cannot mix them up with other runs.
INSERT OR IGNORE INTO run_settings
SELECT run_id, 'sweep', (SELECT uid FROM runs ORDER BY run_id LIMIT 1) FROM runs;
