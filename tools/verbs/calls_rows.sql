-- The rows that `calls` prints.
-- ?1 is 0 for the calls that the source makes, 1 for helpers, and 2 for both.
SELECT *, NULL AS _label, NULL AS _caller, NULL AS _callee,
       coalesce((SELECT hint FROM namesakes n WHERE n.kernel_key = _kernel_key), '') AS _hint,
       CASE WHEN (SELECT count(*) > 1 FROM runs) THEN run_id END AS _run,
       CASE WHEN (SELECT count(DISTINCT device) > 1 FROM devices) THEN device END AS _device,
       callee_instructions / callee_entries AS _instructions,
       (callee_local_loads + callee_local_stores) / callee_entries AS _accesses,
       CASE WHEN calls IS NULL THEN round(est_calls) END AS _est_calls
FROM listed WHERE ?1 = 2 OR ?1 = (kind = 'helper')
ORDER BY kind = 'helper',
         max(coalesce(calls, est_calls)) OVER (PARTITION BY _kernel_key, kind = 'helper') DESC, kernel, kernel_id, run_id, device,
         caller IS NULL, calls DESC, est_calls DESC, caller, callee;
