-- The verdict's rule, as an expression of may_use_local, may_call and est_lost_pct. SQL has no
-- functions that a plain sqlite3 could run, so the build pastes this where a script includes it.
-- report.c, tools/advice/rules_remarks.c and docs/reports.md tell users the 5%.
CASE WHEN NOT (may_use_local OR may_call OR coalesce(est_lost_pct, 0)) THEN 'none'
     WHEN est_lost_pct IS NULL THEN 'not_measured'
     WHEN est_lost_pct = 0 THEN 'never_executed'
     WHEN est_lost_pct < 5 THEN 'minor' ELSE 'costly' END
