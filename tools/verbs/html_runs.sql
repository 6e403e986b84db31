-- Makes `kernel_runs`: for each kernel, the run and device where its launches are slowest, and the
-- one whose details the page shows. As in `show`, that is where it takes the longest in all.

-- These two times are those of kernel_summary, which is too slow to make for thousands of ranks.
CREATE TEMP TABLE run_times AS
SELECT kernel_key, run_id, device, sum(launches) AS launches,
       total(weight * mean_ns) / sum(weight * (mean_ns IS NOT NULL)) AS mean_ns
FROM _shape_counts WHERE run_id IN shipped_runs GROUP BY run_id, kernel_key, device;

CREATE TEMP TABLE kernel_runs (kernel_key INTEGER PRIMARY KEY, run_id, device, launches, places,
                               timed_places, slowest_run_id, slowest_device);
-- Beside a lone max(), SQLite gives the columns of the row that has it.
INSERT INTO kernel_runs
SELECT kernel_key, longest.run_id, longest.device, launches, places, timed_places, slowest.run_id,
       slowest.device
FROM (SELECT kernel_key, run_id, device, launches, count(*) AS places, count(mean_ns) AS timed_places,
             max(coalesce(mean_ns * launches, -1 - (launches IS NULL)))
      FROM run_times GROUP BY kernel_key) longest
JOIN (SELECT kernel_key, run_id, device, max(mean_ns) FROM run_times GROUP BY kernel_key) slowest
USING (kernel_key);

-- A rank names no run if several have it, as those of two jobs do.
CREATE TEMP TABLE run_names (run_id INTEGER PRIMARY KEY, name, host);
INSERT INTO run_names
SELECT run_id, CASE WHEN rank IS NOT NULL
                     AND (SELECT count(DISTINCT rank) = count(rank) FROM runs WHERE variant IS NULL)
                    THEN 'rank ' || rank ELSE 'run ' || run_id END, host
FROM runs;
