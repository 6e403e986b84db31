-- Names the runs after number ?1, which had the winners, and gives each kernel's time before and in
-- them, for its launches as shipped. The table `applied` has each kernel's key in those runs.
UPDATE runs SET variant = (SELECT min(lineup) FROM applied) WHERE run_id > ?1;
UPDATE sweep_variants
SET applied_kernel_key = (SELECT key FROM applied a
                          WHERE shipped_key = shipped_kernel_key AND a.variant = sweep_variants.variant
                            AND a.register_limit IS sweep_variants.register_limit
                            AND key IN (SELECT kernel_key FROM kernels))
WHERE (SELECT min(lineup) FROM applied) = 'applied';

DROP TABLE IF EXISTS temp.applied_times;
CREATE TEMP TABLE applied_times AS
WITH means AS (
    SELECT run_id > ?1 AS is_after, kernel_key, sum(launches) AS launches,
           total(mean_ns * launches) / sum(launches * (mean_ns IS NOT NULL)) AS mean_ns,
           min(timed_launches) > 0 AS is_undisturbed
    FROM _kernel_figures JOIN runs USING (run_id) WHERE run_id > ?1 OR variant IS NULL GROUP BY 1, 2)
SELECT a.rowid AS place, earlier.mean_ns * earlier.launches AS before_ns,
       CASE WHEN earlier.mean_ns THEN later.mean_ns * earlier.launches END AS after_ns,
       -- What a rerun takes for noise.
       earlier.launches * max(300, earlier.mean_ns * CASE WHEN earlier.is_undisturbed THEN 0.03
                                                          ELSE 0.1 END) AS noise_ns
FROM applied a
LEFT JOIN means earlier ON NOT earlier.is_after AND earlier.kernel_key = a.shipped_key
LEFT JOIN means later ON later.is_after AND later.kernel_key = a.key;
DROP TABLE applied;

SELECT *, #include "other_launches.inc" AS has_other_launches FROM applied_times ORDER BY place;
