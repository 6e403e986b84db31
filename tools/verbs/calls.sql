-- Makes the table `calls`. A callee's figures cover all its callers, and leave out what it calls.
CREATE TEMP TABLE callees AS
SELECT * FROM function_costs
WHERE kernel_key IN (SELECT kernel_key FROM call_sites WHERE kernel_key IN chosen);
CREATE INDEX temp.callees_by_name ON callees (kernel_key, run_id, device, function);

-- A kernel's estimated calls, shared out as its call instructions were seen to issue.
CREATE TEMP TABLE estimates AS
SELECT c.run_id, c.device, c.kernel_key, caller, callee, kind,
       CASE WHEN sum(issued) >= 10 THEN sum(issued) END
       / sum(sum(issued)) OVER (PARTITION BY c.run_id, c.device, c.kernel_key) AS share
FROM call_site_costs c
JOIN site_samples t ON t.run_id = c.run_id AND t.device = c.device AND t.kernel_key = c.kernel_key
     AND function_no = caller_no AND t.code_offset = c.code_offset
WHERE EXISTS (SELECT 1 FROM site_samples) AND kind <> 'helper' AND c.kernel_key IN chosen
GROUP BY 1, 2, 3, 4, 5, 6;
CREATE INDEX temp.estimates_by_caller ON estimates (kernel_key, run_id, device, caller, callee);
-- Unlike a condition, a LIMIT of 0 stops SQLite before it works out the view.
CREATE TEMP TABLE kernel_estimates AS
SELECT run_id, device, kernel_key, est_calls AS kernel_calls FROM kernel_summary
WHERE kernel_key IN (SELECT kernel_key FROM estimates) LIMIT -(SELECT count(*) FROM estimates);
CREATE INDEX temp.kernel_estimates_by_key ON kernel_estimates (kernel_key, run_id, device);

CREATE TEMP TABLE calls AS
SELECT c.run_id, c.device, c.kernel_id, c.kernel, c.caller, c.callee, c.kind, sites, calls,
       entries AS callee_entries, instructions AS callee_instructions,
       local_loads AS callee_local_loads, local_stores AS callee_local_stores,
       caller_saved_bytes, saved_bytes AS callee_saved_bytes, registers AS callee_registers,
       frame_bytes AS callee_frame_bytes, c.kernel_key AS _kernel_key, c.samples,
       share * kernel_calls AS est_calls
FROM call_costs c
LEFT JOIN estimates e
     ON (e.run_id, e.device, e.kernel_key, e.caller, e.kind)
      = (c.run_id, c.device, c.kernel_key, c.caller, c.kind) AND e.callee IS c.callee
LEFT JOIN kernel_estimates k ON (k.run_id, k.device, k.kernel_key) = (c.run_id, c.device, c.kernel_key)
LEFT JOIN callees f ON f.kernel_key = c.kernel_key AND f.run_id = c.run_id AND f.device IS c.device
     AND function = c.callee
WHERE c.kernel_key IN chosen;
CREATE INDEX temp.calls_by_callee ON calls (_kernel_key, run_id, device, callee);

-- What an indirect call with several candidates can reach. Its calls are the entries that no
-- direct call explains.
INSERT INTO calls
SELECT run_id, device, kernel_id, kernel, NULL, function, 'indirect_target', NULL,
       entries - (SELECT total(calls) FROM calls c
                  WHERE _kernel_key = f.kernel_key AND c.run_id = f.run_id AND c.device IS f.device
                    AND callee = function),
       entries, instructions, local_loads, local_stores, NULL, saved_bytes, registers, frame_bytes,
       kernel_key, NULL, NULL
FROM callees f
WHERE function IN (SELECT name FROM functions WHERE kernel_key = f.kernel_key AND address_taken)
  AND kernel_key IN (SELECT _kernel_key FROM calls WHERE callee IS NULL AND kind = 'indirect');
