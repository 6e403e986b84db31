-- The kernels of one name that were built or launched differently, with the fastest first: ?1 of
-- each name, or with -1 all, and any that the program went on to use.

-- When each was in use, in each run that was recorded to its end.
CREATE TEMP TABLE periods AS
SELECT run_id, device, family, n.kernel_key, sum(launches) AS launches,
       min(first_launch_ns) AS first_ns, max(last_launch_ns) AS last_ns,
       min(first_launch_ns + last_launch_ns IS NOT NULL) AS is_known
FROM namesakes n CROSS JOIN shapes s ON s.kernel_key = n.kernel_key
WHERE are_tuned AND launches AND +run_id IN (
    SELECT run_id FROM runs WHERE complete AND variant IS NULL
    EXCEPT SELECT run_id FROM run_settings WHERE name = 'stop-after' AND value + 0)
GROUP BY n.kernel_key, run_id, device;

-- The last to be launched counts if each other had a trial of several launches, and then either it
-- went on alone for longer than any other was in use, or the program came back to it after trying two
-- or more others in turn. Kernels that a loop takes turns with show neither. The clock
-- that gives these times can be 10 ms behind.
CREATE TEMP TABLE choices (kernel_key INTEGER PRIMARY KEY, runs);
WITH ranked AS (
    SELECT *, row_number() OVER latest AS place, first_value(kernel_key) OVER latest AS final_key,
           first_value(first_ns) OVER latest AS final_first_ns,
           first_value(last_ns) OVER latest AS final_last_ns,
           first_value(is_known) OVER latest AS is_final_known,
           lead(last_ns) OVER latest AS earlier_last_ns
    FROM periods WINDOW latest AS (PARTITION BY run_id, device, family ORDER BY last_ns DESC)
)
INSERT INTO choices
SELECT final_key, count(DISTINCT run_id) FROM (
    SELECT run_id, final_key FROM ranked WHERE place > 1 GROUP BY run_id, device, family
    HAVING min(is_known AND is_final_known AND launches >= 5) AND final_last_ns > max(last_ns)
       AND (final_last_ns - max(last_ns) > max(last_ns - first_ns) + 2e7
            OR count(*) >= 2 AND min(first_ns >= earlier_last_ns) AND final_first_ns < max(first_ns)))
GROUP BY final_key;

SELECT *, NULL AS _label,
       CASE WHEN EXISTS (SELECT 1 FROM choices) THEN coalesce(choice, '') END AS _choice,
       '' AS _hint FROM (
    SELECT *, count(*) OVER () AS _rows, total(est_total_ns) OVER (PARTITION BY family) AS family_ns,
           row_number() OVER (PARTITION BY family ORDER BY mean_ns IS NULL, mean_ns, kernel_id) AS place
    FROM (SELECT kernel_id, kernel, family, warps, shared_bytes, n.registers, blocks,
                 sum(launches) AS launches, sum(est_total_ns) AS est_total_ns,
                 total(est_total_ns) / sum(launches * (mean_ns IS NOT NULL)) AS mean_ns,
                 (SELECT 'the program went on to use it'
                         || CASE WHEN (SELECT count(*) FROM shipped_runs) = 1 THEN ''
                                 ELSE ', in ' || c.runs || ' of ' || (SELECT count(*) FROM shipped_runs)
                                      || ' runs' END
                  FROM choices c WHERE c.kernel_key = _kernel_key) AS choice
          FROM named CROSS JOIN namesakes n ON n.kernel_key = _kernel_key
          WHERE are_tuned AND launches AND +_kernel_key IN chosen GROUP BY _kernel_key))
WHERE _rows > 1 AND (?1 < 0 OR place <= ?1 OR choice IS NOT NULL)
ORDER BY family_ns DESC, family, place;
