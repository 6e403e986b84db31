-- The rows of struct call_facts.
SELECT c.kernel_key, caller_no, callee_no, kind,
       CASE WHEN callee_no IS NULL THEN callee END AS external_name,
       source_line(cubin_key, line_address) AS line, max(loop_depth) AS loop_depth,
       max(saved_bytes) AS saved_bytes, max(needed_registers) AS needed_registers,
       max(takes_object) AS takes_object, max(takes_copy) AS takes_copy,
       max(takes_arguments) AS takes_arguments, sum(calls) AS calls, sum(c.samples) AS samples
FROM call_site_costs c JOIN advised k
ON k.kernel_key = c.kernel_key AND k.run_id = c.run_id AND k.device IS c.device
WHERE c.kernel_key #include "wanted_kernels.inc"
GROUP BY 1, 2, 3, 4, 5, 6 ORDER BY 1, 2, min(code_offset);
