-- Where kernel ?1 is in the source: its first inlined line, since all the lambdas that one template
-- launches start on that template's line, or else its own.
WITH RECURSIVE offsets (at) AS (
    SELECT 0 UNION ALL SELECT at + 16 FROM offsets
    WHERE at < (SELECT min(size_bytes, 65536) FROM functions WHERE kernel_key = ?1 AND function_no = 0))
SELECT source_line(cubin_key, (section << 32) + at) AS line
FROM offsets, functions JOIN kernels USING (kernel_key)
WHERE kernel_key = ?1 AND function_no = 0 AND line IS NOT NULL
ORDER BY instr(source_chain(cubin_key, (section << 32) + at), ' < ') = 0,
         instr(source_path(cubin_key, (section << 32) + at), '/include/') > 0, length(line), line
LIMIT 1;
