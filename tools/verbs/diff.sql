-- A row for each figure that changed, and one for each kernel without a partner.
-- Times and achieved occupancy vary between runs, so small changes in them are left out.
CREATE TEMP TABLE both AS
SELECT p.*, a.kernel_id, a.kernel, a.shape, b.kernel_id AS before_id,
       abs(coalesce(a.est_total_ns - b.est_total_ns, 0)) AS weight,
       a.theoretical_occupancy + b.theoretical_occupancy IS NOT NULL AS have_occupancy,
       a.is_linked AND b.is_linked AS are_linked,
       a.call_sites + b.call_sites IS NOT NULL AS are_read,
       -- Only SASS metrics count calls, and code without any has a true 0.
       a.sass_share IS NULL OR b.sass_share IS NULL OR abs(a.sass_share - b.sass_share) < 1e-9
           OR NOT a.call_sites OR NOT b.call_sites AS are_calls_alike
FROM traffic p JOIN before b ON b.kernel_key = before_key JOIN after a ON a.kernel_key = after_key;
CREATE INDEX temp.both_by_key ON both (after_key);

CREATE TEMP VIEW sides AS SELECT 0 AS is_after, * FROM before UNION ALL SELECT 1, * FROM after;

CREATE TEMP TABLE cells (is_after, kernel_key, place, figure, value,
                         PRIMARY KEY (kernel_key, is_after, place)) WITHOUT ROWID;
WITH figures (place, figure) AS (
    VALUES (1, 'mean_ns'), (2, 'launches'), (3, 'registers'), (4, 'stack_bytes'),
           (5, 'theoretical_occupancy'), (6, 'achieved_occupancy'), (7, 'calls'), (8, 'call_sites'),
           (12, 'compiler_version'), (13, 'sites_in_loops'), (14, 'stack_bounded'), (15, 'registers_set_by'),
           (16, 'serialises_wgmma'), (17, 'is_debug'))
INSERT INTO cells
SELECT is_after, kernel_key, place, figure,
       CASE place WHEN 1 THEN mean_ns WHEN 2 THEN launches WHEN 3 THEN registers
            WHEN 4 THEN stack_bytes WHEN 5 THEN theoretical_occupancy WHEN 6 THEN achieved_occupancy
            WHEN 7 THEN calls WHEN 8 THEN call_sites WHEN 12 THEN compiler_version
            WHEN 13 THEN sites_in_loops WHEN 14 THEN stack_bounded WHEN 15 THEN registers_set_by
            WHEN 16 THEN serialises_wgmma ELSE is_debug END
FROM sides, figures;

WITH causes AS (
    SELECT before_key, after_key, are_alike, are_counted, cause FROM both CROSS JOIN before_causes
    ON kernel_key = before_key WHERE are_read
    UNION SELECT before_key, after_key, are_alike, are_counted, cause FROM both CROSS JOIN after_causes
    ON kernel_key = after_key WHERE are_read),
by_cause AS ( -- A cause that the code does not have is a true 0.
    SELECT after_key, c.cause, are_alike,
           coalesce(CASE WHEN are_alike AND are_counted THEN b.sites ELSE b.code_sites END, 0) AS sites_before,
           coalesce(CASE WHEN are_alike AND are_counted THEN a.sites ELSE a.code_sites END, 0) AS sites_after,
           CASE WHEN b.cause IS NULL THEN 0 ELSE b.accesses END AS before,
           CASE WHEN a.cause IS NULL THEN 0 ELSE a.accesses END AS after
    FROM causes c
    LEFT JOIN before_causes b ON b.kernel_key = before_key AND b.cause = c.cause
    LEFT JOIN after_causes a ON a.kernel_key = after_key AND a.cause = c.cause),
changes AS (
    SELECT after_key, a.place, a.figure, b.value AS before, a.value AS after
    FROM both CROSS JOIN cells b ON b.is_after = 0 AND b.kernel_key = before_key
    CROSS JOIN cells a ON a.is_after = 1 AND a.kernel_key = after_key AND a.place = b.place
    WHERE CASE a.place WHEN 1 THEN abs(a.value - b.value) > max(300, 0.03 * b.value) AND NOT are_timed_unlike
                       WHEN 6 THEN abs(a.value - b.value) > 2
                       WHEN 4 THEN a.value <> b.value OR are_read AND a.value IS NOT b.value
                       WHEN 7 THEN are_calls_alike AND abs(a.value - b.value) > 1e-6 * b.value
                       WHEN 15 THEN a.value <> b.value
                       ELSE abs(a.value - b.value) > 1e-6 * b.value END
    UNION ALL
    SELECT after_key, 5, 'register_occupancy', occupancy_before, occupancy_after FROM both JOIN steps USING (after_key)
    WHERE points > 0 AND are_linked AND NOT have_occupancy
    UNION ALL
    SELECT after_key, 9, 'local_accesses', accesses_before, accesses_after FROM both
    WHERE abs(accesses_after - accesses_before) > 1e-6 * accesses_before
    UNION ALL
    SELECT after_key, 9, 'local_sectors', sectors_before, sectors_after FROM both
    WHERE NOT are_alike AND accesses_before + accesses_after IS NULL
      AND abs(sectors_after - sectors_before) > 1e-6 * sectors_before
    UNION ALL
    SELECT after_key, 10, cause || '_accesses', before, after FROM by_cause
    WHERE are_alike AND abs(after - before) > 1e-6 * before
    UNION ALL
    SELECT after_key, 11, cause || '_sites', sites_before, sites_after FROM by_cause
    WHERE sites_before <> sites_after)
SELECT status, before_id, after_id, kernel, figure, before, after, change_pct,
       NULL AS _label, shape AS _hint, coalesce(after_id, before_id) AS _id, NULL AS _before, NULL AS _after,
       CASE WHEN change_pct IS NOT NULL THEN printf('%+.0f%%', change_pct) ELSE '' END AS _change
FROM (SELECT 'changed' AS status, before_id, kernel_id AS after_id, kernel, shape, figure, before, after,
             weight, place, CASE WHEN place < 14 THEN 100.0 * after / before - 100 END AS change_pct
      FROM changes JOIN both USING (after_key)
      UNION ALL
      SELECT 'unchanged', before_id, kernel_id, kernel, shape, NULL, NULL, NULL, -3, 0, NULL FROM both
      WHERE after_key NOT IN (SELECT after_key FROM changes)
      UNION ALL
      SELECT CASE WHEN is_ambiguous THEN 'ambiguous' WHEN is_after THEN 'added' ELSE 'removed' END,
             CASE WHEN NOT is_after THEN kernel_id END, CASE WHEN is_after THEN kernel_id END, kernel, shape,
             burden, NULL, CASE burden WHEN 'serialises_wgmma' THEN 1 WHEN 'stack_bytes' THEN stack_bytes
                                       WHEN 'stack_bounded' THEN 0 END,
             -1 - is_ambiguous - (burden IS NULL) / 2.0, 0, NULL
      FROM (SELECT is_ambiguous, 0 AS is_after, NULL AS burden, before.* FROM pairs
            CROSS JOIN before ON kernel_key = before_key WHERE after_key IS NULL
            UNION ALL
            SELECT is_ambiguous, 1, -- What check --strict holds against a new kernel.
                   CASE WHEN is_ambiguous THEN NULL WHEN serialises_wgmma THEN 'serialises_wgmma'
                        WHEN stack_bytes THEN 'stack_bytes' WHEN NOT stack_bounded THEN 'stack_bounded' END,
                   after.* FROM pairs
            CROSS JOIN after ON kernel_key = after_key WHERE before_key IS NULL))
ORDER BY weight DESC, kernel, after_id, before_id, place, figure;
