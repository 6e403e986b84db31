-- The kernels of one name that were built or launched differently, with the fastest first: ?1 of
-- each name, or with -1 all.
SELECT *, NULL AS _label, '' AS _hint FROM (
    SELECT *, count(*) OVER () AS _rows, total(est_total_ns) OVER (PARTITION BY family) AS family_ns,
           row_number() OVER (PARTITION BY family ORDER BY mean_ns IS NULL, mean_ns, kernel_id) AS place
    FROM (SELECT kernel_id, kernel, family, warps, shared_bytes, n.registers, blocks,
                 sum(launches) AS launches, sum(est_total_ns) AS est_total_ns,
                 total(est_total_ns) / sum(launches * (mean_ns IS NOT NULL)) AS mean_ns
          FROM named CROSS JOIN namesakes n ON n.kernel_key = _kernel_key
          WHERE are_tuned AND launches AND +_kernel_key IN chosen GROUP BY _kernel_key))
WHERE _rows > 1 AND (?1 < 0 OR place <= ?1)
ORDER BY family_ns DESC, family, place;
