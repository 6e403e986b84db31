-- Ties the runs after number ?1 to the kernels as shipped. The table `tried` has a row for each:
-- its key is NULL if it was not run as this variant, and 0 if it must be found by name.
-- `reason` is what making its variant showed, and `fault` what went wrong with the whole run.
UPDATE runs SET variant = (SELECT min(variant) FROM tried) WHERE run_id > ?1;

WITH judged AS (
    SELECT t.*, coalesce(r.run_id, 1) AS run_id, r.kernel_key,
           CASE WHEN t.key IS NULL THEN t.reason_code
                WHEN fault IS NOT NULL THEN fault_code
                WHEN r.kernel_key IS NULL THEN 'variant_not_run'
                WHEN #include "other_launches.inc"
                THEN 'other_launches'
                WHEN t.key = 0 AND r.registers > t.register_limit THEN 'limit_ignored'
                WHEN t.key = 0 AND t.variant = 'limit' AND r.registers = shipped.registers
                     AND r.stack_bytes IS shipped.stack_bytes THEN 'same_code'
                ELSE t.reason_code END AS code
    FROM tried t JOIN kernels shipped ON shipped.kernel_key = shipped_key
    LEFT JOIN (SELECT DISTINCT run_id, kernel_key, name, registers, stack_bytes
               FROM shapes JOIN kernels USING (kernel_key) WHERE run_id > ?1) r
        ON r.kernel_key = t.key OR (t.key = 0 AND r.name = shipped.name))
INSERT INTO sweep_variants (run_id, shipped_kernel_key, kernel_key, variant, register_limit, reason,
                            reason_code, method, results, method_reason, block_threads)
SELECT run_id, shipped_key, kernel_key, variant, register_limit,
       CASE WHEN key IS NULL THEN reason ELSE coalesce(fault, sentence, reason) END, code, 'rerun',
       'not_compared', method_reason, block_threads
FROM judged LEFT JOIN sentences USING (code);

DROP TABLE sentences;
DROP TABLE tried;
