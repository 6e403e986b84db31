-- The rows of struct call_facts.
SELECT f.kernel_key, f.function_no AS caller_no, callee_no, kind, external_name,
       source_line(cubin_key, coalesce(call_address, section_address + s.code_offset)) AS line,
       max(loop_depth) AS loop_depth, max(saved_bytes) AS saved_bytes,
       max(needed_registers) AS needed_registers, max(takes_object) AS takes_object,
       max(takes_copy) AS takes_copy, max(takes_arguments) AS takes_arguments,
       total(executed) / sass_weight AS calls, total(m.samples) AS samples
FROM advised_functions f
CROSS JOIN call_sites s ON s.kernel_key = f.kernel_key AND s.function_no = f.function_no
#include "measured_site.inc"
GROUP BY 1, 2, 3, 4, 5, 6 ORDER BY 1, 2, min(s.code_offset);
