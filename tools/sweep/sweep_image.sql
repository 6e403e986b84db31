-- An image that an earlier run has timed too is stored once.
INSERT INTO sweep_images (run_id, image_checksum, is_verified, gpu_name, cubin_key, zstd)
SELECT ?1, ?2, ?3, (SELECT min(name) FROM devices), ?4, ?5
WHERE NOT EXISTS (SELECT 1 FROM sweep_images WHERE image_checksum = ?2 AND is_verified = ?3);
