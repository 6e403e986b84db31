-- Applies the rules. The table `limits` has one row, with NULL for a limit that was not given.
-- A rule's outcome is 1 for a regression, 0 for a pass, and NULL if it lacks a figure.
CREATE TEMP TABLE checked AS
SELECT a.*, limits.*, is_ambiguous, p.before_key IS NOT NULL AS is_paired,
       p.before_key IS p.after_key AND a.is_linked AS is_same, -- A link can give equal code other callees.
       b.spill_sites AS spill_sites_before, b.stack_bytes AS stack_before, b.stack_bounded AS bounded_before,
       accesses_before, accesses_after, sectors_before, sectors_after, b.mean_ns AS ns_before, are_timed_unlike,
       a.is_recorded AND b.is_recorded AS are_recorded,
       coalesce(a.missing_reason, 'in the baseline, ' || b.missing_reason) AS lack,
       CASE WHEN are_counted AND NOT are_alike
            THEN 'only the counters counted it in one recording and only SASS metrics in the other, '
                 || 'which do not see into printf and malloc' END AS collector_lack,
       CASE WHEN NOT a.is_linked THEN 'it is from an object before its device link; inspect what is linked'
            WHEN NOT b.is_linked THEN 'the baseline is from an object before its device link' END AS link_lack,
       b.calls_other_object AS called_other_object,
       (SELECT 'the baseline has it only as ' || held_as FROM before_skipped s
        WHERE s.mangled_name = a.mangled_name) AS baseline_lack,
       CASE WHEN a.spill_sites IS NULL THEN NULL WHEN a.spill_sites = 0 THEN 0
            ELSE (SELECT CASE WHEN count(accesses) = count(*) THEN total(accesses) END FROM after_causes
                  WHERE kernel_key = a.kernel_key AND cause IN ('spill', 'spill_shared')) END AS spills
FROM pairs p JOIN after a ON a.kernel_key = p.after_key LEFT JOIN before b ON b.kernel_key = p.before_key
LEFT JOIN traffic t ON t.after_key = p.after_key, limits
WHERE NOT is_allowed(a.kernel_id, a.kernel, a.mangled_name);

CREATE TEMP TABLE outcomes AS
WITH rules (kernel_key, rule, cause, value, bound, outcome, lack) AS (
    SELECT kernel_key, 'spill_sites', 'spill', spill_sites, spill_sites_before,
           CASE WHEN spill_sites > spill_sites_before AND called_other_object AND is_linked THEN NULL
                ELSE spill_sites AND spill_sites > spill_sites_before OR nullif(calls_other_object, 1) END,
           CASE WHEN spill_sites + spill_sites_before IS NULL THEN unmarked_reason ELSE link_lack END
    FROM checked WHERE is_paired AND NOT is_same
    UNION ALL
    SELECT kernel_key, 'stack_bytes', NULL, stack_bytes, stack_before,
           CASE WHEN link_lack IS NULL OR NOT is_linked
                THEN stack_bounded < bounded_before OR (stack_bytes AND stack_bytes > stack_before)
                     OR nullif(NOT is_linked, 1)
                WHEN stack_bytes = 0 AND stack_bounded THEN 0 END,
           coalesce(link_lack, 'the compiler does not know its stack')
    FROM checked WHERE is_paired AND NOT is_same
    UNION ALL
    SELECT kernel_key, 'new_spills', 'spill', spill_sites, 0, spill_sites > 0 OR nullif(calls_other_object, 1),
           CASE WHEN spill_sites IS NULL THEN unmarked_reason ELSE link_lack END
    FROM checked WHERE has_baseline AND NOT is_paired AND NOT is_ambiguous AND baseline_lack IS NULL
    UNION ALL
    SELECT kernel_key, 'match', NULL, NULL, NULL,
           CASE WHEN NOT (spill_sites OR stack_bytes OR NOT stack_bounded OR is_recorded AND local_sectors)
                     AND max_slowdown IS NULL THEN 0 END,
           coalesce(baseline_lack, 'it could be several of the baseline''s kernels; pair it with --match')
    FROM checked WHERE is_ambiguous OR NOT is_paired AND baseline_lack IS NOT NULL
    UNION ALL
    SELECT kernel_key, 'local_traffic', NULL,
           CASE WHEN accesses_after > 1.05 * accesses_before THEN accesses_after
                ELSE coalesce(sectors_after, local_sectors) END,
           CASE WHEN accesses_after > 1.05 * accesses_before THEN accesses_before ELSE sectors_before END,
           coalesce(accesses_after > 1.05 * accesses_before, 0)
               OR (coalesce(sectors_after, local_sectors) AND sectors_after > 1.05 * sectors_before),
           coalesce(collector_lack, lack)
    FROM checked WHERE are_recorded
    UNION ALL
    SELECT kernel_key, 'max_slowdown', NULL, mean_ns, ns_before,
           -- A stretched time proves a pass if it is the later one, and a regression if the earlier.
           nullif(mean_ns > ns_before * (1 + max_slowdown / 100.0), CASE WHEN are_timed_unlike THEN is_time_marked END),
           CASE WHEN are_timed_unlike THEN 'only one of the recordings timed it undisturbed' ELSE lack END
    FROM checked WHERE is_paired AND max_slowdown IS NOT NULL
    UNION ALL
    SELECT kernel_key, 'max_spills', 'spill', spills, max_spills, spills > max_spills OR nullif(calls_other_object, 1),
           CASE WHEN spill_sites IS NULL THEN unmarked_reason WHEN calls_other_object THEN link_lack
                ELSE sass_reason END
    FROM checked WHERE max_spills IS NOT NULL
    UNION ALL
    SELECT kernel_key, 'max_stack', NULL, stack_bytes, max_stack,
           stack_bytes > max_stack OR nullif(NOT stack_bounded OR NOT is_linked, 1),
           CASE WHEN is_linked THEN 'its stack is unbounded (recursion or alloca), or not known' ELSE link_lack END
    FROM checked WHERE max_stack IS NOT NULL
    UNION ALL
    SELECT kernel_key, 'max_registers', NULL, registers, max_registers,
           registers > max_registers OR nullif(NOT is_linked, 1), CASE WHEN is_linked THEN lack ELSE link_lack END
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
SET cause = (SELECT a.cause FROM after_causes a LEFT JOIN traffic ON after_key = a.kernel_key
             LEFT JOIN before_causes b ON b.kernel_key = before_key AND b.cause = a.cause
             WHERE a.kernel_key = outcomes.kernel_key
             ORDER BY CASE WHEN are_alike IS NOT 0 OR NOT are_counted THEN a.accesses - coalesce(b.accesses, 0) END DESC,
                      a.code_sites - coalesce(b.code_sites, 0) DESC, a.accesses DESC)
WHERE cause IS NULL AND outcome;

SELECT CASE WHEN outcome THEN 'regression' ELSE 'lacks_figure' END AS status, kernel_id, kernel, rule,
       value, bound, CASE WHEN outcome THEN cause END AS cause,
       (SELECT source_line(cubin_key, line_address) AS line FROM access_costs a
        WHERE outcome AND a.kernel_key = o.kernel_key AND a.cause = o.cause AND line IS NOT NULL
        GROUP BY line ORDER BY total(sectors) DESC, max(loop_depth) DESC, count(*) DESC) AS line,
       CASE WHEN outcome IS NULL THEN o.lack END AS reason, NULL AS _label, shape AS _hint
FROM outcomes o JOIN checked USING (kernel_key)
UNION ALL
SELECT 'lacks_figure', NULL, kernel, 'skipped', NULL, NULL, NULL, NULL, 'it exists only as ' || held_as, NULL, ''
FROM after_skipped WHERE NOT is_allowed(NULL, kernel, mangled_name)
UNION ALL
SELECT 'lacks_figure', NULL, NULL, 'recording', NULL, NULL, NULL, NULL, reason, NULL, NULL
FROM (SELECT CASE WHEN count(*) = 0 THEN 'the recording has no kernel'
                  WHEN NOT min(is_complete) THEN 'the recording is incomplete'
                  WHEN (SELECT NOT min(is_complete) FROM before) THEN 'the baseline is incomplete'
                  WHEN (SELECT has_baseline FROM limits) AND NOT EXISTS (SELECT 1 FROM traffic)
                   AND NOT EXISTS (SELECT 1 FROM outcomes WHERE outcome)
                  THEN 'no kernel was paired with the baseline' END AS reason
      FROM after)
WHERE reason IS NOT NULL
ORDER BY 1 DESC, 3, 2, 4;
