-- The page's local traffic by source line.
SELECT kernel_id, line, cause, sites, loads, stores, sectors, samples FROM (
    SELECT *, row_number() OVER (PARTITION BY kernel_id ORDER BY sectors DESC, samples DESC, sites DESC)
           AS place
    FROM (SELECT kernel_id, source_chain(cubin_key, line_address) AS line, cause, count(*) AS sites,
                 sum(executed * NOT is_store) AS loads, sum(executed * is_store) AS stores,
                 sum(sectors) AS sectors, round(sum(samples)) AS samples
          FROM access_costs a JOIN shown s
          ON s.kernel_key = a.kernel_key AND s.run_id = a.run_id AND s.device IS a.device
          WHERE cubin_key IN (SELECT cubin_key FROM line_tables) AND line IS NOT NULL
          GROUP BY 1, 2, 3))
WHERE place <= 20 ORDER BY kernel_id, place;
