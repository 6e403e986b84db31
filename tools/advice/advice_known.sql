-- What advice_kernels.sql need not work out again. For all kernels, advice_summary.sql fills it.
CREATE TEMP TABLE IF NOT EXISTS known_findings (
    kernel_key INTEGER PRIMARY KEY, is_known, verdict, main_cause, cause_candidates, cause_reason,
    cause_source, stall_pct);
