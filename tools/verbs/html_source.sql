-- The first ?1 kernels of the report that were built with source lines.
SELECT _kernel_key AS kernel_key, s.kernel_id
FROM summary s JOIN kernels ON kernel_key = _kernel_key
WHERE cubin_key IN (SELECT cubin_key FROM line_tables)
GROUP BY 1 ORDER BY min(s.rowid) LIMIT ?1;
