-- For each pair whose registers differ: the theoretical occupancy that the earlier and the later count
-- give the later kernel, for the block where they are furthest apart.
--
-- The blocks are those of the later recording, or else of the earlier, or else the launch bound. If
-- there is none, 128 threads put one warp on each scheduler, and so meet every step.
CREATE TEMP TABLE steps AS
WITH changed AS (
    SELECT after_key, before_key, a.registers, b.registers AS registers_before, a.architecture,
           a.static_shared_bytes, nullif(a.launch_bound_threads, 0) AS bound, coalesce(a.barriers, 1) AS barriers,
           EXISTS (SELECT 1 FROM after_blocks WHERE kernel_key = after_key) AS was_launched
    FROM pairs JOIN before b ON b.kernel_key = before_key JOIN after a ON a.kernel_key = after_key
    WHERE a.registers <> b.registers),
launched AS (
    SELECT after_key, l.architecture, threads, static_shared_bytes + dynamic_shared_bytes AS shared_bytes
    FROM changed CROSS JOIN after_blocks l ON l.kernel_key = after_key
    UNION ALL
    SELECT after_key, l.architecture, threads, static_shared_bytes + dynamic_shared_bytes
    FROM changed CROSS JOIN before_blocks l ON l.kernel_key = before_key
    WHERE NOT was_launched AND threads <= coalesce(bound, threads)),
blocks AS (
    SELECT *, 1 AS is_known FROM launched
    UNION ALL
    SELECT after_key, architecture, coalesce(bound, 128), CASE WHEN bound THEN static_shared_bytes ELSE 0 END,
           bound IS NOT NULL
    FROM changed WHERE after_key NOT IN (SELECT after_key FROM launched))
SELECT after_key, threads, is_known, occupancy_before, occupancy_after,
       max(abs(occupancy_after - occupancy_before)) AS points
FROM (SELECT after_key, threads, is_known,
             occupancy_of(b.architecture, threads, registers_before, shared_bytes, barriers) AS occupancy_before,
             occupancy_of(b.architecture, threads, registers, shared_bytes, barriers) AS occupancy_after
      FROM blocks b JOIN changed USING (after_key))
GROUP BY after_key;
CREATE INDEX temp.steps_by_key ON steps (after_key);
