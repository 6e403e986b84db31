-- Applies the rules. The table `limits` has one row, with NULL for a limit that was not given.
-- A rule's outcome is 1 for a regression, 0 for a pass, and NULL if it lacks a figure.
CREATE TEMP TABLE checked AS
SELECT a.*, limits.*, is_ambiguous, before_key IS NOT NULL AS is_paired, before_key IS after_key AS is_same,
       b.spill_sites AS spill_sites_before, b.stack_bytes AS stack_before, b.stack_bounded AS bounded_before,
       b.local_accesses AS accesses_before, b.local_sectors AS sectors_before, b.mean_ns AS ns_before,
       a.is_recorded AND b.is_recorded AS are_recorded,
       coalesce(a.missing_reason, 'in the baseline, ' || b.missing_reason) AS lack,
       CASE WHEN a.spill_sites IS NULL THEN NULL WHEN a.spill_sites = 0 THEN 0
            ELSE (SELECT CASE WHEN count(accesses) = count(*) THEN total(accesses) END FROM after_causes
                  WHERE kernel_key = a.kernel_key AND cause IN ('spill', 'spill_shared')) END AS spills
FROM pairs JOIN after a ON a.kernel_key = after_key LEFT JOIN before b ON b.kernel_key = before_key, limits
WHERE NOT is_allowed(a.kernel_id, a.kernel, a.mangled_name);

CREATE TEMP TABLE outcomes AS
WITH rules (kernel_key, rule, cause, value, bound, outcome, lack) AS (
    SELECT kernel_key, 'spill_sites', 'spill', spill_sites, spill_sites_before,
           spill_sites AND spill_sites > spill_sites_before, unmarked_reason
    FROM checked WHERE is_paired AND NOT is_same
    UNION ALL
    SELECT kernel_key, 'stack_bytes', NULL, stack_bytes, stack_before,
           stack_bounded < bounded_before OR (stack_bytes AND stack_bytes > stack_before),
           'the compiler does not know its stack'
    FROM checked WHERE is_paired AND NOT is_same
    UNION ALL
    SELECT kernel_key, 'new_spills', 'spill', spill_sites, 0, spill_sites > 0, unmarked_reason
    FROM checked WHERE has_baseline AND NOT is_paired AND NOT is_ambiguous
    UNION ALL
    SELECT kernel_key, 'match', NULL, NULL, NULL,
           CASE WHEN NOT (spill_sites OR stack_bytes OR NOT stack_bounded OR is_recorded AND local_sectors)
                     AND max_slowdown IS NULL THEN 0 END,
           'it could be several of the baseline''s kernels; pair it with --match'
    FROM checked WHERE is_ambiguous
    UNION ALL
    SELECT kernel_key, 'local_traffic', NULL,
           CASE WHEN local_accesses > 1.05 * accesses_before THEN local_accesses ELSE local_sectors END,
           CASE WHEN local_accesses > 1.05 * accesses_before THEN accesses_before ELSE sectors_before END,
           coalesce(local_accesses > 1.05 * accesses_before, 0)
               OR (local_sectors AND local_sectors > 1.05 * sectors_before), lack
    FROM checked WHERE are_recorded
    UNION ALL
    SELECT kernel_key, 'max_slowdown', NULL, mean_ns, ns_before,
           mean_ns > ns_before * (1 + max_slowdown / 100.0), lack
    FROM checked WHERE is_paired AND max_slowdown IS NOT NULL
    UNION ALL
    SELECT kernel_key, 'max_spills', 'spill', spills, max_spills, spills > max_spills,
           CASE WHEN spill_sites IS NULL THEN unmarked_reason ELSE sass_reason END
    FROM checked WHERE max_spills IS NOT NULL
    UNION ALL
    SELECT kernel_key, 'max_stack', NULL, stack_bytes, max_stack,
           stack_bytes > max_stack OR nullif(NOT stack_bounded, 1),
           'its stack is unbounded (recursion or alloca), or not known'
    FROM checked WHERE max_stack IS NOT NULL
    UNION ALL
    SELECT kernel_key, 'max_registers', NULL, registers, max_registers, registers > max_registers, lack
    FROM checked WHERE max_registers IS NOT NULL
    UNION ALL
    SELECT kernel_key, 'min_occupancy', NULL, achieved_occupancy, min_occupancy,
           achieved_occupancy < min_occupancy, lack
    FROM checked WHERE min_occupancy IS NOT NULL
    UNION ALL
    SELECT kernel_key, 'max_time', NULL, mean_ns, 1000 * max_time_us, mean_ns > 1000 * max_time_us, lack
    FROM checked WHERE max_time_us IS NOT NULL)
SELECT * FROM rules WHERE outcome IS NOT 0;

-- Unless the rule names a cause, it is the one that grew the most.
UPDATE outcomes
SET cause = (SELECT a.cause FROM after_causes a JOIN pairs ON after_key = a.kernel_key
             LEFT JOIN before_causes b ON b.kernel_key = before_key AND b.cause = a.cause
             WHERE a.kernel_key = outcomes.kernel_key
             ORDER BY a.accesses - coalesce(b.accesses, 0) DESC, a.sites - coalesce(b.sites, 0) DESC)
WHERE cause IS NULL AND outcome;

SELECT CASE WHEN outcome THEN 'regression' ELSE 'lacks_figure' END AS status, kernel_id, kernel, rule,
       value, bound, CASE WHEN outcome THEN cause END AS cause,
       (SELECT source_line(cubin_key, line_address) AS line FROM access_costs a
        WHERE outcome AND a.kernel_key = o.kernel_key AND a.cause = o.cause AND line IS NOT NULL
        GROUP BY line ORDER BY total(sectors) DESC, max(loop_depth) DESC, count(*) DESC) AS line,
       CASE WHEN outcome IS NULL THEN o.lack END AS reason, NULL AS _label, shape AS _hint
FROM outcomes o JOIN checked USING (kernel_key)
UNION ALL
SELECT 'lacks_figure', NULL, NULL, 'recording', NULL, NULL, NULL, NULL, reason, NULL, NULL
FROM (SELECT CASE WHEN count(*) = 0 THEN 'the recording has no kernel'
                  WHEN NOT min(is_complete) THEN 'the recording is incomplete'
                  WHEN (SELECT NOT min(is_complete) FROM before) THEN 'the baseline is incomplete' END AS reason
      FROM after)
WHERE reason IS NOT NULL
ORDER BY 1 DESC, 3, 2, 4;
