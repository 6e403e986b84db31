-- The rows of struct function_facts.
SELECT f.kernel_key, function_no, coalesce(f.name, 'the kernel') AS name, is_helper, address_taken,
       section, registers,
       CASE WHEN function_no > 0 THEN (
           SELECT total(1.0 * launches * instructions) / total(1.0 * launches * entries)
           FROM shapes s CROSS JOIN function_counts c USING (run_id, shape_no)
           WHERE s.kernel_key = k.kernel_key AND +s.run_id = k.run_id AND s.device = k.device
             AND c.function_no = f.function_no) END AS instructions_per_call,
       (SELECT return_samples FROM function_samples s
        WHERE s.run_id = k.run_id AND s.device = k.device AND s.kernel_key = k.kernel_key
          AND s.function_no = f.function_no) AS return_samples
FROM advised k CROSS JOIN functions f ON f.kernel_key = k.kernel_key ORDER BY 1, 2;
