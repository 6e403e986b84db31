SELECT EXISTS (SELECT 1 FROM sweep_variants) AS is_sweep, count(*) AS images,
       total(is_verified) > 0 AS verified_images
FROM sweep_images;
