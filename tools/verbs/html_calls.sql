-- The page's calls, from the table that calls.sql makes.
SELECT kernel_id, caller, callee, kind, sites, calls, callee_instructions / callee_entries AS instructions,
       (callee_local_loads + callee_local_stores) / callee_entries AS accesses, est_calls
FROM calls ORDER BY kernel_id, calls DESC;
