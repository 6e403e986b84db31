-- A sentence for each cause that matters, the main one first, and one for calls. A function or a
-- line is called the worst only where counts or samples say so.
WITH
evidence AS (SELECT *, cause_source IS 'samples' AS by_samples FROM subject),
grouped AS (
    SELECT cause, coalesce(across_call, 0) AS across_call, sum(sites_in_loops) AS in_loops,
           sum(loads + stores) AS executed, sum(traffic_pct) AS traffic_share,
           sum(c.stall_pct) AS sample_share,
           -- The function of the row that costs the most.
           CASE WHEN by_samples OR total(sectors * (sites > 0)) OR count(DISTINCT function) = 1
                THEN substr(max(printf('%024.6f%09d', CASE WHEN by_samples THEN c.stall_pct
                                                           ELSE traffic_pct END, sites) || function), 34)
           END AS function
    FROM causes c, evidence
    -- What only the counters saw belongs to the causes that have sites.
    WHERE sites OR cause <> 'unknown' OR counts_source = 'sass' OR main_cause IS 'unknown'
    GROUP BY 1, 2),
placed AS (
    SELECT g.*, s.*, CASE WHEN by_samples THEN sample_share ELSE traffic_share END AS share,
           CASE WHEN instr(function, '(') THEN substr(function, 1, instr(function, '(') - 1)
                ELSE function END AS name,
           (SELECT line FROM lines l, evidence WHERE l.cause = g.cause AND l.across_call = g.across_call
            GROUP BY line ORDER BY total(by_samples * l.samples) DESC, total(sectors) DESC,
                                   total(loads + stores) DESC, max(loop_depth) DESC, sum(sites) DESC
            LIMIT 1) AS line,
           by_samples OR EXISTS (SELECT 1 FROM accesses a WHERE a.cause = g.cause AND a.executed)
               AS is_line_measured,
           EXISTS (SELECT 1 FROM call_sites_here
                   WHERE caller = coalesce(function, caller) AND callee = caller) AS is_recursive,
           NOT EXISTS (SELECT 1 FROM call_sites_here
                       WHERE callee = coalesce(function, callee) AND kind = 'direct') AS is_indirect
    FROM grouped g, evidence s
    WHERE CASE WHEN by_samples THEN sample_share >= 0.05 * stall_pct
               WHEN cause_candidates IS NOT NULL THEN instr(cause_candidates || ',', cause || ',')
               ELSE executed IS NULL OR traffic_share >= 1 OR (cause = 'spill_shared' AND executed) END),
cures AS (
    SELECT cause, line, 200 * (cause IS main_cause) + coalesce(share, in_loops / 1e6) AS weight,
           CASE cause WHEN 'spill' THEN CASE WHEN across_call THEN 'Spills around a call'
                                             ELSE 'Spills' END
                WHEN 'spill_shared' THEN 'Spills to shared memory'
                WHEN 'call_save' THEN 'Registers saved by ' || coalesce(name, 'callees')
                WHEN 'call_args' THEN 'Arguments passed in memory'
                WHEN 'param_copy' THEN 'A copied kernel parameter'
                WHEN 'math' THEN 'A slow path of the math library'
                WHEN 'array' THEN 'An array or object in local memory'
                ELSE 'Accesses of unknown cause' END
           || CASE WHEN by_samples THEN printf(' (%.1f%% of the samples)', share)
                   WHEN share > 0 THEN printf(' (%.0f%% of the traffic)', share) ELSE '' END
           || coalesce(CASE WHEN is_line_measured THEN ', most at ' ELSE ', for example at ' END || line, '')
           || ': ' ||
           CASE WHEN cause = 'spill' AND across_call
                THEN 'the caller keeps more values over the call than a callee preserves. Inline the '
                     || 'callee (__forceinline__, or -dlto across files), or compute them afterwards.'
           WHEN cause = 'spill' THEN
                CASE registers_set_by
                WHEN 'launch_bounds' THEN '__launch_bounds__ holds the kernel to ' || registers
                     || ' registers. Ask for fewer blocks per multiprocessor, or smaller blocks.'
                WHEN 'maxnreg' THEN 'the kernel is held to ' || registers
                     || ' registers. Raise __maxnreg__ or -maxrregcount; in Triton, maxnreg.'
                WHEN 'hardware_limit' THEN 'the kernel has all the registers that a thread can. Keep '
                     || 'fewer values live: unroll less, use smaller tiles, or more warps per tile.'
                WHEN 'setmaxnreg' THEN 'setmaxnreg sets each warp''s budget. Move registers to the '
                     || 'warps that spill, or use smaller tiles.'
                ELSE 'the compiler chose to spill at ' || registers || ' registers. Let it use more, '
                     || 'with __launch_bounds__(threads, 1) or __maxnreg__, or unroll less.' END
                || CASE WHEN in_loops = 0 THEN ' None of them is in a loop.' ELSE '' END
           WHEN cause = 'spill_shared'
                THEN 'they cost less than spills to local memory, but the shared memory can lower occupancy.'
           WHEN cause = 'call_save' THEN
                CASE WHEN is_recursive THEN 'turn the recursion into a loop.'
                     WHEN is_indirect THEN 'it is called through a pointer or a virtual function. A '
                          || 'switch or a template lets the compiler inline it.'
                     ELSE 'inline it (__forceinline__, or -dlto across files).' END
           WHEN cause = 'call_args' THEN
                CASE WHEN EXISTS (SELECT 1 FROM call_sites_here WHERE callee = 'vprintf')
                     THEN 'printf takes them that way'
                          || CASE WHEN system_accesses THEN printf(', and makes %,d local accesses of its own',
                                                   CAST(system_accesses AS INTEGER)) ELSE '' END
                          || '. Print less, or from fewer threads.'
                     ELSE 'pass fewer or smaller ones, or inline the callee.' END
           WHEN cause = 'param_copy'
                THEN 'declare it const __grid_constant__, and do not modify it.'
           WHEN cause = 'math'
                THEN 'it reduces huge arguments of sin, cos and tan. Keep them small, or use sinpi and cospi.'
           WHEN cause = 'array'
                THEN 'it is indexed at run time, or its address is taken. Make the indices constant '
                     || '(unroll the loop fully), or move it to shared memory.'
           WHEN compiler_version IS NULL OR compiler_version < 126
                THEN 'its compiler leaves no marks on spills. Build it with CUDA 12.6 or later.'
           WHEN counts_source = 'counters' THEN 'the counters give only totals: ' || sass_reason || '.'
           ELSE 'they use a pointer that could not be traced to an object.' END AS advice
    FROM placed),
hottest_call AS (
    SELECT callee, kind, sum(calls) AS calls,
           substr(max(printf('%024.0f', calls) || source_line(cubin_key, line_address)), 25) AS line
    FROM call_sites_here WHERE kind IN ('direct', 'indirect') AND calls > 0
    GROUP BY callee, kind ORDER BY 3 DESC LIMIT 1),
-- For calls that were not counted.
sampled_calls AS (
    SELECT (SELECT sum(stall_pct) FROM stalls WHERE cause = 'calls') AS share,
           (SELECT line FROM lines WHERE cause = 'calls' AND (SELECT by_samples FROM evidence)
            GROUP BY line ORDER BY sum(samples) DESC LIMIT 1) AS line)
SELECT cause, line, advice FROM (
    SELECT NULL AS cause, NULL AS line, 1000 AS weight,
           CASE verdict WHEN 'none' THEN 'Nothing to cure: the code has no local access and no call.'
                WHEN 'never_executed' THEN 'Nothing to cure: no local access and no call was executed.'
                WHEN 'minor' THEN 'There is little to gain: under 5% of the kernel''s time.'
                ELSE CASE WHEN by_samples THEN 'This rests on samples' ELSE 'This is static' END
                     || '; nothing was counted: '
                     || coalesce(unread_reason, sass_reason, missing_reason) || '.' END AS advice
    FROM evidence WHERE verdict <> 'costly'
    UNION ALL
    SELECT NULL, NULL, 999, 'The main cause is one of ' || cause_candidates || '; ' || cause_reason || '.'
    FROM subject WHERE cause_candidates IS NOT NULL
    UNION ALL
    SELECT cause, line, weight, advice FROM cures
    UNION ALL
    SELECT 'calls', line, (SELECT CASE main_cause WHEN 'calls' THEN 400 ELSE -1 END FROM subject),
           printf('%,d', CAST(round(h.calls) AS INTEGER))
           || CASE WHEN callee IS NULL THEN ' indirect calls per launch'
                   ELSE ' calls per launch to ' || callee END
           || CASE WHEN entries THEN printf(', of %.0f instructions each', instructions / entries)
                   ELSE '' END
           || coalesce(', most at ' || line, '')
           || ': inlining saves each call, its return and the moves around them.'
    FROM hottest_call h LEFT JOIN functions_here ON function = callee
    UNION ALL
    SELECT 'calls', line, CASE WHEN main_cause = 'calls' THEN 400 WHEN by_samples THEN share ELSE -1 END,
           'Calls and returns'
           || CASE WHEN by_samples THEN printf(' (%.1f%% of the samples)', share) ELSE '' END
           || coalesce(', most at ' || line, '')
           || ': inlining saves each call, its return and the moves around them.'
    FROM evidence, sampled_calls
    WHERE NOT EXISTS (SELECT 1 FROM hottest_call)
      AND (main_cause = 'calls' OR instr(cause_candidates || ',', 'calls,')
           OR by_samples AND share >= 0.05 * stall_pct)
    UNION ALL
    SELECT 'calls', NULL, -1, 'A callee sets the kernel''s ' || registers || ' registers, run or not. '
           || 'Inline it (-dlto), or make it smaller; "calls" lists the next largest.'
    FROM subject WHERE registers_set_by = 'callee' AND occupancy_limiter IS NOT 'warps' AND is_linked
    UNION ALL
    SELECT NULL, NULL, -1, 'This code is from before its device link. For its final registers and stack, '
           || 'and its callees in other objects, inspect the linked program or library.'
    FROM subject WHERE NOT is_linked
    UNION ALL
    SELECT NULL, NULL, -2, 'For source lines, build with -lineinfo; it does not change the code.'
    FROM subject WHERE verdict NOT IN ('none', 'never_executed') AND EXISTS (SELECT 1 FROM accesses)
                   AND NOT EXISTS (SELECT 1 FROM lines)
) ORDER BY weight DESC;
