-- What `apply` loads in place of each image; with ?1, unverified winners too. Of several sweeps of
-- one image, the last counts.
SELECT image_checksum, gpu_name, cubin_key, zstd
FROM sweep_images AS image
WHERE (run_id, is_verified) = (SELECT run_id, is_verified FROM sweep_images other
                               WHERE other.image_checksum = image.image_checksum
                                 AND (is_verified OR ?1)
                               ORDER BY run_id DESC, is_verified LIMIT 1);
