-- The whole program's GPU time as shipped and with the winners, for the last sweep that ran both.
SELECT total(CASE WHEN lineup IS NULL THEN total_ns END) AS shipped_ns,
       sum(CASE lineup WHEN 'applied' THEN total_ns END) AS applied_ns,
       sum(CASE lineup WHEN 'applied_verified' THEN total_ns END) AS verified_ns,
       EXISTS (SELECT 1 FROM sweep_images WHERE is_verified) AS _has_verified,
       EXISTS (SELECT 1 FROM sweep_images WHERE NOT is_verified) AS _has_unverified
FROM _sweep_times
WHERE sweep_id = (SELECT sweep_id FROM _sweep_runs JOIN runs USING (run_id) WHERE variant = 'applied'
                  ORDER BY run_id DESC LIMIT 1)
GROUP BY sweep_id;
