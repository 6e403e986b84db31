-- The kernels that inspect did not read, each with how the file holds it. One whose name could not
-- be listed goes by its fatbin's.
SELECT coalesce(kernel, 'fatbin ' || fatbin_no) AS kernel, mangled_name, max(held_as) AS held_as
FROM skipped GROUP BY 1, 2;
