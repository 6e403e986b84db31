-- The page's local traffic by cause and function.
SELECT kernel_id, cause, across_call, function, sites, sites_in_loops, loads, stores, sectors
FROM local_traffic ORDER BY kernel_id, sectors DESC, sites DESC;
