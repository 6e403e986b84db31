-- Ties the runs after number ?1 to the kernels as shipped. The table `tried` has a row for each:
-- its key is NULL if it was not run as this variant, and 0 if it must be found by name.
UPDATE runs SET variant = (SELECT min(variant) FROM tried) WHERE run_id > ?1;

CREATE TEMP TABLE launched AS
SELECT DISTINCT run_id > ?1 AS is_new, name, grid_x, grid_y, grid_z, block_x, block_y, block_z,
       dynamic_shared_bytes
FROM shapes JOIN kernels USING (kernel_key) JOIN runs USING (run_id)
WHERE run_id > ?1 OR variant IS NULL;

INSERT INTO sweep_variants
SELECT coalesce(r.run_id, 1), shipped_key, r.kernel_key, t.variant, t.register_limit,
       CASE WHEN t.key IS NULL THEN t.reason
            WHEN flag IS NOT NULL THEN flag
            WHEN r.kernel_key IS NULL THEN 'the recompiled kernel was not what ran'
            WHEN EXISTS (SELECT 1 FROM launched
                         GROUP BY name, grid_x, grid_y, grid_z, block_x, block_y, block_z,
                                  dynamic_shared_bytes HAVING count(*) = 1)
            THEN 'the run launched other kernels or shapes'
            WHEN t.key = 0 AND r.registers > t.register_limit
            THEN 'the build did not apply it; launch bounds or a callee win over -maxrregcount'
            WHEN t.key = 0 AND t.variant = 'limit' AND r.registers = shipped.registers
                 AND r.stack_bytes IS shipped.stack_bytes THEN 'it did not change the code'
            ELSE t.reason END
FROM tried t JOIN kernels shipped ON shipped.kernel_key = shipped_key
LEFT JOIN (SELECT DISTINCT run_id, kernel_key, name, registers, stack_bytes
           FROM shapes JOIN kernels USING (kernel_key) WHERE run_id > ?1) r
     ON r.kernel_key = t.key OR (t.key = 0 AND r.name = shipped.name);

DROP TABLE launched;
DROP TABLE tried;
