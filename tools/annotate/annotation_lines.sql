-- A row for each source line that has instructions. The file of the kernel's first comes first.
SELECT file, line, NULL AS text, count(CASE WHEN _is_access THEN 1 END) AS local_sites,
       sum(samples) AS samples, sum(charged_samples) AS charged_samples,
       max(live_registers) AS live_registers,
       sum(defined_at_peak) AS defined_at_peak, sum(defined_spills) AS defined_spills,
       sum(CASE WHEN _is_access THEN executed * NOT _is_store END) AS local_loads,
       sum(CASE WHEN _is_access THEN executed * _is_store END) AS local_stores,
       replace(group_concat(DISTINCT cause), ',', ', ') AS causes, max(is_peak) AS is_peak
FROM annotated_code WHERE line IS NOT NULL GROUP BY file, line
ORDER BY file IS NOT (SELECT file FROM annotated_code WHERE file IS NOT NULL
                      ORDER BY _function_no, code_offset), file, line;
