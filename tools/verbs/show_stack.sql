-- Each function, with a row for each function that it called; without counts, that it can call.
WITH here AS (SELECT f.* FROM functions f JOIN subject USING (kernel_key))
SELECT DISTINCT f.function_no, coalesce(f.name, (SELECT kernel FROM subject)) AS function,
       NULL AS _label, f.frame_bytes, callee.function_no AS callee_no,
       (SELECT count(calls) FROM call_sites_here) AS is_counted
FROM here f
LEFT JOIN call_sites_here c ON caller_no = f.function_no AND calls IS NOT 0.0
LEFT JOIN here callee
     ON callee.function_no = callee_no
     OR (callee_no IS NULL AND kind = 'indirect' AND callee.address_taken
         AND callee.name IN (SELECT function FROM functions_here WHERE entries IS NOT 0.0))
ORDER BY f.function_no;
