-- Applies the rules. The table `limits` has one row, with NULL for a limit that was not given.
-- A rule's outcome is 1 for a regression, 0 for a pass, and NULL if it lacks a figure.
CREATE TEMP TABLE checked AS
SELECT a.*, limits.*, is_ambiguous, p.before_key IS NOT NULL AS is_paired,
       p.before_key IS p.after_key AND a.is_linked AS is_same, -- A link can give equal code other callees.
       b.spill_sites AS spill_sites_before, b.stack_bytes AS stack_before, b.stack_bounded AS bounded_before,
       b.sites_in_loops AS in_loops_before, b.registers AS registers_before, b.is_linked AS was_linked,
       b.serialises_wgmma AS serialised_before, b.unread_reason AS unread_before,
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
CREATE INDEX temp.checked_by_key ON checked (kernel_key);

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
                     AND max_slowdown IS NULL
                     AND (NOT is_strict OR NOT serialises_wgmma AND is_linked
                                           AND occupancy_of(architecture, 128, registers, 0, 1) = 100) THEN 0 END,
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
    FROM checked WHERE max_time_us IS NOT NULL
    UNION ALL
    SELECT kernel_key, 'sites_in_loops', NULL, sites_in_loops, in_loops_before,
           CASE WHEN sites_in_loops > in_loops_before AND called_other_object AND is_linked THEN NULL
                ELSE sites_in_loops AND sites_in_loops > in_loops_before OR nullif(calls_other_object, 1) END,
           coalesce(unread_reason, 'in the baseline, ' || unread_before, link_lack, 'its code was not read')
    FROM checked WHERE is_strict AND is_paired AND NOT is_same
    UNION ALL
    -- Before its device link, a kernel's registers are only the least that it will have.
    SELECT kernel_key, 'occupancy_step', NULL, registers, registers_before,
           CASE WHEN registers > registers_before AND occupancy_after < occupancy_before THEN nullif(was_linked, 0)
                WHEN is_linked AND (registers <= registers_before OR points = 0) THEN 0 END,
           coalesce(link_lack, CASE WHEN registers + registers_before IS NULL THEN 'its registers are not known'
                                    ELSE 'the limits of its architecture are not known' END)
    FROM checked LEFT JOIN steps ON after_key = kernel_key WHERE is_strict AND is_paired AND NOT is_same
    UNION ALL
    SELECT kernel_key, 'new_stack', NULL, stack_bytes, 0, stack_bytes > 0 OR NOT stack_bounded OR nullif(NOT is_linked, 1),
           coalesce(link_lack, 'the compiler does not know its stack')
    FROM checked WHERE is_strict AND NOT is_paired AND NOT is_ambiguous AND baseline_lack IS NULL
    UNION ALL
    SELECT kernel_key, 'serialised_wgmma', NULL, serialises_wgmma, CASE WHEN is_paired THEN serialised_before ELSE 0 END,
           serialises_wgmma AND NOT (is_paired AND serialised_before),
           CASE WHEN serialises_wgmma IS NULL THEN coalesce(unread_reason, 'the file does not say; inspect the program again')
                ELSE coalesce('in the baseline, ' || unread_before, 'the baseline does not say; renew it') END
    FROM checked WHERE is_strict AND NOT is_same AND (is_paired OR NOT is_ambiguous AND baseline_lack IS NULL))
SELECT * FROM rules WHERE outcome IS NOT 0;

-- Unless the rule names a cause, it is the one that grew the most.
UPDATE outcomes
SET cause = (SELECT a.cause FROM after_causes a LEFT JOIN traffic ON after_key = a.kernel_key
             LEFT JOIN before_causes b ON b.kernel_key = before_key AND b.cause = a.cause
             WHERE a.kernel_key = outcomes.kernel_key
               AND (outcomes.rule <> 'sites_in_loops' OR a.sites_in_loops > coalesce(b.sites_in_loops, 0))
             ORDER BY CASE WHEN are_alike IS NOT 0 OR NOT are_counted THEN a.accesses - coalesce(b.accesses, 0) END DESC,
                      a.code_sites - coalesce(b.code_sites, 0) DESC, a.accesses DESC)
WHERE cause IS NULL AND outcome AND rule NOT IN ('occupancy_step', 'serialised_wgmma');

-- The lines of the sites that regressed, with their sectors in the run that has the most.
CREATE TEMP TABLE site_sectors (kernel_key, function_no, code_offset, sectors,
                                PRIMARY KEY (kernel_key, function_no, code_offset)) WITHOUT ROWID;
INSERT INTO site_sectors
SELECT s.kernel_key, function_no, code_offset, total(1.0 * launches * sectors)
FROM (SELECT kernel_key, run_id, max(1.0 * launches * (local_load_sectors + local_store_sectors))
      FROM shapes JOIN sass_totals USING (run_id, shape_no)
      WHERE kernel_key IN (SELECT kernel_key FROM outcomes WHERE outcome) GROUP BY kernel_key) heaviest
CROSS JOIN shapes s ON s.kernel_key = heaviest.kernel_key AND s.run_id = heaviest.run_id
CROSS JOIN site_counts c ON c.run_id = s.run_id AND c.shape_no = s.shape_no
GROUP BY 1, 2, 3;

CREATE TEMP TABLE site_lines AS
SELECT a.kernel_key, cause, source_line(cubin_key, (section << 32) + a.code_offset) AS line,
       source_path(cubin_key, (section << 32) + a.code_offset) AS path,
       total(sectors) AS sectors, max(a.loop_depth) AS loop_depth, count(*) AS sites
FROM kernels k CROSS JOIN functions f ON f.kernel_key = k.kernel_key
CROSS JOIN access_sites a ON a.kernel_key = f.kernel_key AND a.function_no = f.function_no
LEFT JOIN site_sectors s ON s.kernel_key = +a.kernel_key AND s.function_no = +a.function_no
                        AND s.code_offset = +a.code_offset
WHERE k.kernel_key IN (SELECT kernel_key FROM outcomes WHERE outcome)
GROUP BY 1, 2, 3, 4;

-- A call is the usual reason for serialised wgmma.
INSERT INTO site_lines
SELECT k.kernel_key, NULL, source_line(cubin_key, (section << 32) + code_offset),
       source_path(cubin_key, (section << 32) + code_offset), 0, c.loop_depth, 1
FROM kernels k JOIN functions USING (kernel_key) JOIN call_sites c USING (kernel_key, function_no)
WHERE kind <> 'helper' AND function_no = 0
  AND k.kernel_key IN (SELECT kernel_key FROM outcomes WHERE outcome AND rule = 'serialised_wgmma');
CREATE INDEX temp.site_lines_by_key ON site_lines (kernel_key);

SELECT CASE WHEN outcome THEN 'regression' ELSE 'lacks_figure' END AS status, c.kernel_id, kernel, rule,
       value, bound, CASE WHEN outcome THEN o.cause END AS cause, line,
       CASE WHEN outcome IS NULL THEN o.lack END AS reason, path, NULL AS _label, shape AS _hint,
       occupancy_before AS _occupancy_before, occupancy_after AS _occupancy_after, threads AS _threads,
       is_known AS _is_block_known,
       source_line(cubin_key, (section << 32) + start_offset) AS _kernel_line,
       source_path(cubin_key, (section << 32) + start_offset) AS _kernel_path
FROM outcomes o CROSS JOIN checked c ON c.kernel_key = o.kernel_key
CROSS JOIN kernels k ON k.kernel_key = o.kernel_key
LEFT JOIN functions f ON f.kernel_key = o.kernel_key AND f.function_no = 0
LEFT JOIN steps ON after_key = o.kernel_key
LEFT JOIN site_lines l ON l.rowid = (
    SELECT rowid FROM site_lines
    WHERE outcome AND kernel_key = o.kernel_key AND line IS NOT NULL
      AND (cause = o.cause OR cause IS NULL AND rule = 'serialised_wgmma')
      AND (loop_depth OR rule <> 'sites_in_loops')
    ORDER BY sectors DESC, loop_depth DESC, sites DESC, line)
UNION ALL
SELECT 'lacks_figure', NULL, kernel, 'skipped', NULL, NULL, NULL, NULL, 'it exists only as ' || held_as, NULL, NULL, '',
       NULL, NULL, NULL, NULL, NULL, NULL
FROM after_skipped WHERE NOT is_allowed(NULL, kernel, mangled_name)
UNION ALL
SELECT 'lacks_figure', NULL, NULL, 'recording', NULL, NULL, NULL, NULL, reason, NULL, NULL, NULL,
       NULL, NULL, NULL, NULL, NULL, NULL
FROM (SELECT CASE WHEN count(*) = 0 THEN 'the recording has no kernel'
                  WHEN NOT min(is_complete) THEN 'the recording is incomplete'
                  WHEN (SELECT NOT min(is_complete) FROM before) THEN 'the baseline is incomplete'
                  WHEN (SELECT has_baseline FROM limits) AND NOT EXISTS (SELECT 1 FROM traffic)
                   AND NOT EXISTS (SELECT 1 FROM outcomes WHERE outcome)
                  THEN 'no kernel was paired with the baseline' END AS reason
      FROM after)
WHERE reason IS NOT NULL
ORDER BY 1 DESC, 3, 2, 4;
