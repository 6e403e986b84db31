-- Makes the table `cause_sites`: each kernel's sites by cause. `code_sites` and `sites_in_loops` leave
-- out generic accesses, which are sites only where SASS metrics counted them.
--
-- A function that is called in a loop is in a loop. Format 1 did not store that, and a baseline may be of it.
CREATE TEMP TABLE cause_sites AS
WITH RECURSIVE looped (kernel_key, function_no) AS (
    SELECT c.kernel_key, f.function_no FROM call_sites c CROSS JOIN functions f ON f.kernel_key = c.kernel_key
    WHERE c.loop_depth > 0 AND coalesce(f.function_no = callee_no, kind = 'indirect' AND address_taken)
    UNION
    SELECT c.kernel_key, f.function_no FROM looped CROSS JOIN call_sites c USING (kernel_key, function_no)
    CROSS JOIN functions f ON f.kernel_key = c.kernel_key
    WHERE coalesce(f.function_no = callee_no, kind = 'indirect' AND address_taken))
SELECT kernel_key, cause, count(*) AS sites, sum(space <> 'generic') AS code_sites,
       sum(CASE WHEN space = 'generic' THEN 0 WHEN loop_depth > 0 THEN 1 WHEN function_no = 0 THEN 0
                ELSE kernel_key || ' ' || function_no IN (SELECT kernel_key || ' ' || function_no FROM looped) END)
           AS sites_in_loops,
       max(space <> 'shared') AS is_local
FROM access_sites WHERE kernel_key IN (SELECT kernel_key FROM shapes WHERE run_id IN shipped_runs)
GROUP BY kernel_key, cause;
CREATE INDEX temp.cause_sites_by_key ON cause_sites (kernel_key, cause);
