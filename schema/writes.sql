-- One statement for each enum statement in store.c, in that order. A store holds run 1 alone.
INSERT OR REPLACE INTO runs VALUES (1, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 1, ?, ?, ?,
                                    NULL);
INSERT OR REPLACE INTO run_settings VALUES (1, ?, ?);
INSERT OR IGNORE INTO run_notes VALUES (1, ?);
INSERT OR REPLACE INTO devices VALUES (1, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?);
INSERT OR IGNORE INTO kernels VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 1,
                                      ?, ?, ?, ?);
INSERT OR IGNORE INTO functions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?);
INSERT OR IGNORE INTO access_sites VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?);
INSERT OR IGNORE INTO call_sites VALUES (?, ?, ?, ?, ?, ?, ?, ?);
INSERT OR IGNORE INTO line_tables VALUES (?, ?, ?);
INSERT OR IGNORE INTO kept_cubins VALUES (?, ?);
INSERT OR REPLACE INTO shapes
VALUES (1, ?, ?, ?, ?, ?,
        ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?,
        ?, ?, ?);
INSERT OR REPLACE INTO counter_totals VALUES (1, ?, 1, ?, ?, ?, ?, ?, ?, ?);
INSERT OR REPLACE INTO sass_totals VALUES (1, ?, 1, ?, ?, ?, ?, ?, ?, ?, ?);
INSERT OR REPLACE INTO function_counts VALUES (1, ?, ?, ?, ?);
INSERT OR REPLACE INTO site_counts VALUES (1, ?, ?, ?, ?, ?);
UPDATE kernels SET is_linked = 0, registers_set_by = nullif(registers_set_by, 'callee')
WHERE kernel_key = ?;
INSERT INTO skipped_code VALUES (1, ?, ?, ?, ?, ?);
INSERT OR REPLACE INTO sampled_kernels VALUES (1, ?, ?, ?, ?, ?);
INSERT OR REPLACE INTO stall_samples VALUES (1, ?, ?, ?, ?, ?);
INSERT OR REPLACE INTO site_samples VALUES (1, ?, ?, ?, ?, ?, ?, ?);
INSERT OR REPLACE INTO function_samples VALUES (1, ?, ?, ?, ?, ?, ?, ?);
DELETE FROM site_samples WHERE run_id = 1 AND device = ? AND kernel_key = ?;
