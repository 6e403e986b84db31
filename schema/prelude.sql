-- What the verbs' queries share. A sweep's variants are left out of all but its own table.
CREATE TEMP VIEW IF NOT EXISTS shipped_runs AS SELECT run_id FROM runs WHERE variant IS NULL;
CREATE TEMP TABLE IF NOT EXISTS chosen (kernel_key INTEGER PRIMARY KEY);

CREATE TEMP TABLE IF NOT EXISTS wanted_run (run_id);
CREATE TEMP TABLE IF NOT EXISTS shown_run (run_id INTEGER, device INTEGER, runs);

-- For after summary_make.
CREATE TEMP VIEW IF NOT EXISTS named AS
SELECT (SELECT name FROM kernels WHERE kernel_key = _kernel_key) AS kernel,
       (SELECT mangled_name FROM kernels WHERE kernel_key = _kernel_key) AS mangled_name, *,
       coalesce(main_cause, 'one of ' || cause_candidates) AS _cause,
       CASE WHEN runs > 1 THEN 100 * (most_mean_ns - least_mean_ns) / mean_ns END AS _spread,
       -- A rank names no run if several have it, as those of two jobs do.
       CASE WHEN slowest_rank IS NOT NULL
             AND (SELECT count(DISTINCT rank) = count(rank) FROM runs WHERE variant IS NULL)
            THEN 'rank ' || slowest_rank ELSE 'run ' || slowest_run END AS _slowest
FROM summary;

-- What inspect skipped, in words.
CREATE TEMP VIEW IF NOT EXISTS skipped AS
SELECT *, CASE form WHEN 'cubin' THEN 'code for sm_' WHEN 'ptx' THEN 'PTX for sm_'
                    WHEN 'lto_ir' THEN 'LTO IR for sm_' ELSE 'unreadable code for sm_' END
          || architecture AS held_as
FROM skipped_kernels;

CREATE TEMP VIEW IF NOT EXISTS skipped_sentences AS
SELECT 'skipped ' || how_many || CASE WHEN kernel IS NULL THEN ' fatbin' ELSE ' kernel' END
       || CASE how_many WHEN 1 THEN ' that exists' ELSE 's that exist' END || ' only as ' || held_as
       || CASE WHEN how_many = 1 AND length(kernel) <= 60 THEN ': ' || kernel ELSE '' END AS sentence
FROM (SELECT kernel, held_as, count(DISTINCT coalesce(mangled_name, run_id || ' ' || fatbin_no)) AS how_many
      FROM skipped GROUP BY form, architecture, kernel IS NULL);
