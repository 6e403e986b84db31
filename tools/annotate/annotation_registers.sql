-- The peak, the three lines that set the most of what is live there, and the three that set the most
-- of what is spilled.
SELECT role, line, path, registers, function, code_offset, NULL AS note FROM (
    SELECT 1 AS place, 'peak' AS role, _place AS line, file AS path, live_registers AS registers,
           function, code_offset, 0 AS number
    FROM annotated_code WHERE is_peak
    UNION ALL
    SELECT * FROM (SELECT 2, 'live_at_peak', _place, file, sum(defined_at_peak) AS registers, NULL, NULL, line
                   FROM annotated_code WHERE line AND defined_at_peak GROUP BY file, line
                   ORDER BY registers DESC, file, line LIMIT 3)
    UNION ALL
    SELECT * FROM (SELECT 3, 'spilled', _place, file, sum(defined_spills) AS registers, NULL, NULL, line
                   FROM annotated_code WHERE line AND defined_spills GROUP BY file, line
                   ORDER BY registers DESC, file, line LIMIT 3))
ORDER BY place, registers DESC, path, number;
