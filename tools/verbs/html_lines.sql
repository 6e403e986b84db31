-- The page's local traffic by source line: each kernel's first 20, and how many it has.
SELECT kernel_id, line, cause, sites, loads, stores, sectors, samples, lines FROM (
    SELECT *, row_number() OVER (PARTITION BY kernel_id ORDER BY sectors DESC, samples DESC, sites DESC)
           AS place, count(*) OVER (PARTITION BY kernel_id) AS lines
    FROM (SELECT kernel_id, source_chain(cubin_key, line_address) AS line, cause, count(*) AS sites,
                 sum(executed * NOT is_store) AS loads, sum(executed * is_store) AS stores,
                 sum(sectors) AS sectors, round(sum(samples)) AS samples
          FROM access_costs WHERE +cubin_key IN (SELECT cubin_key FROM line_tables) GROUP BY 1, 2, 3)
    WHERE line IS NOT NULL)
WHERE place <= 20 ORDER BY kernel_id, place;
