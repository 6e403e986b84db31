-- Makes `listed`, with the runs and devices of the table `calls` taken together, as `summary` has
-- them: a count is the mean over the launches that have it.
CREATE TEMP TABLE weights (kernel_key INTEGER, run_id INTEGER, device INTEGER, weight);
INSERT INTO weights
SELECT kernel_key, run_id, device, total(coalesce(launches, 1)) FROM shapes
WHERE +run_id IN shipped_runs GROUP BY 1, 2, 3;
CREATE INDEX temp.weights_by_key ON weights (kernel_key, run_id, device);

CREATE TEMP TABLE spreads (kernel_key INTEGER PRIMARY KEY, _spread, _slowest);
INSERT INTO spreads SELECT _kernel_key, _spread, _slowest FROM named;

CREATE TEMP TABLE listed AS
SELECT NULL AS run_id, NULL AS device, kernel_id, kernel, caller, callee, kind, max(sites) AS sites,
       total(weight * calls) / sum(weight * (calls IS NOT NULL)) AS calls,
       total(weight * callee_entries) / sum(weight * (callee_entries IS NOT NULL)) AS callee_entries,
       total(weight * callee_instructions) / sum(weight * (callee_entries IS NOT NULL))
           AS callee_instructions,
       total(weight * callee_local_loads) / sum(weight * (callee_entries IS NOT NULL))
           AS callee_local_loads,
       total(weight * callee_local_stores) / sum(weight * (callee_entries IS NOT NULL))
           AS callee_local_stores,
       max(caller_saved_bytes) AS caller_saved_bytes, max(callee_saved_bytes) AS callee_saved_bytes,
       _kernel_key, total(weight * est_calls) / sum(weight * (est_calls IS NOT NULL)) AS est_calls,
       CASE WHEN max(calls) > 1.001 * min(calls) THEN max(calls) END AS _most_calls, _spread, _slowest
FROM calls c CROSS JOIN weights w
     ON w.kernel_key = _kernel_key AND w.run_id = c.run_id AND w.device IS c.device
CROSS JOIN spreads s ON s.kernel_key = _kernel_key
GROUP BY _kernel_key, caller, callee, kind;
