-- The findings of kernel_summary are slow to work out, and for a kernel of one run `summary` has them.
INSERT OR IGNORE INTO known_findings
SELECT _kernel_key, 1, verdict, main_cause, cause_candidates, cause_reason, cause_source, stall_pct
FROM summary GROUP BY _kernel_key HAVING sum(runs) = 1;
