-- All of a sweep's images go with its run with all winners. One that is timed twice is stored once.
INSERT OR IGNORE INTO sweep_images (run_id, image_checksum, is_verified, gpu_name, cubin_key, zstd)
SELECT min(run_id), ?1, ?2, (SELECT min(name) FROM devices), ?3, ?4 FROM runs WHERE variant = 'applied';
