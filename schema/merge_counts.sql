-- Copies the notes and counts of `input` along run_map and shape_map.
INSERT OR IGNORE INTO main.run_notes
SELECT new, note FROM input.run_notes JOIN run_map ON old = run_id;

INSERT INTO main.counter_totals
SELECT p.run_id, p.shape_no, samples, achieved_occupancy, instructions, local_loads, local_stores,
       local_load_sectors, local_store_sectors, local_load_miss_sectors
FROM input.counter_totals i JOIN shape_map p ON old_run = i.run_id AND old_shape = i.shape_no
WHERE takes_counters;

INSERT INTO main.sass_totals
SELECT p.run_id, p.shape_no, samples, instructions, local_loads, local_stores, local_load_sectors,
       local_store_sectors, shared_spills, calls, system_calls
FROM input.sass_totals i JOIN shape_map p ON old_run = i.run_id AND old_shape = i.shape_no
WHERE takes_sass;

INSERT INTO main.function_counts
SELECT p.run_id, p.shape_no, function_no, entries, instructions
FROM input.function_counts i JOIN shape_map p ON old_run = i.run_id AND old_shape = i.shape_no
WHERE takes_sass;

INSERT INTO main.site_counts
SELECT p.run_id, p.shape_no, function_no, code_offset, executed, sectors
FROM input.site_counts i JOIN shape_map p ON old_run = i.run_id AND old_shape = i.shape_no
WHERE takes_sass;

DROP TABLE shape_map;
DROP TABLE run_map;
