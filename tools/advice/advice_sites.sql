-- The rows of struct site_facts. Their sectors add up to the kernel's, as those of local_traffic do.
DROP TABLE IF EXISTS temp.advised_sites;
CREATE TEMP TABLE advised_sites AS
SELECT f.kernel_key, f.function_no, cause, detail, across_call, register_budget,
       source_line(cubin_key, coalesce(call_address, section_address + s.code_offset)) AS line,
       count(*) AS sites, sum(loop_depth > 0) AS sites_in_loops, max(loop_depth) AS loop_depth,
       coalesce(total(executed) / sass_weight,
                CASE WHEN kernel_sectors = 0 AND space <> 'shared' THEN 0 END) AS executed,
       total(n.sectors * (space <> 'shared')) / counted_weight AS sectors, total(m.samples) AS samples
FROM advised_functions f
CROSS JOIN access_sites s ON s.kernel_key = f.kernel_key AND s.function_no = f.function_no
#include "measured_site.inc"
GROUP BY 1, 7, 2, 3, 4, 5, 6;

-- Traffic that no site accounts for, in the few kernels that have some.
INSERT INTO advised_sites
SELECT k.kernel_key, c.function_no, coalesce(cause, 'unknown'), NULL, across_call, NULL, NULL, 0, 0, 0,
       (loads + stores) / counted_weight, u.sectors / counted_weight, 0
FROM (SELECT kernel_key, run_id, device, counted_weight FROM advised
      LEFT JOIN (SELECT kernel_key, total(sectors) AS placed FROM advised_sites GROUP BY 1)
           USING (kernel_key)
      WHERE sectors > coalesce(placed, 0) * (1 + 1e-9) LIMIT -1) k
CROSS JOIN _unplaced_traffic u
     ON u.kernel_key = k.kernel_key AND u.run_id = k.run_id AND u.device IS k.device
LEFT JOIN _sole_causes c ON c.kernel_key = k.kernel_key AND NOT is_outside
WHERE u.sectors > 0;

SELECT * FROM advised_sites ORDER BY kernel_key, line, function_no;
