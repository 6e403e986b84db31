-- Maps the runs of `input` that are not here yet, each to a new number.
INSERT INTO run_map
SELECT run_id, (SELECT coalesce(max(run_id), 0) FROM main.runs) + row_number() OVER (ORDER BY run_id), 1
FROM input.runs WHERE NOT EXISTS (SELECT 1 FROM main.runs m WHERE m.uid = input.runs.uid);

INSERT INTO shape_map
SELECT i.run_id, i.shape_no, p.run_id, i.shape_no, 1, 1
FROM input.shapes i JOIN run_map p ON p.old_run = i.run_id;
