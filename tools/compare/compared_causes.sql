-- Each kernel's sites and accesses by cause, per launch and over its runs and devices. These are the
-- figures of the view local_traffic, which is too slow for many ranks: it makes a row for each site of
-- each run.

-- A span is a stretch of code whose sites have one cause, so that one scan adds up its counts.
-- Calls have counts too, and so end a span.
CREATE TEMP TABLE ordered_sites AS
SELECT * FROM (SELECT kernel_key, function_no, code_offset, cause, space <> 'shared' AS is_local FROM access_sites
               UNION ALL SELECT kernel_key, function_no, code_offset, NULL, NULL FROM call_sites)
WHERE kernel_key IN (SELECT kernel_key FROM shapes JOIN sass_totals USING (run_id, shape_no))
ORDER BY 1, 2, 3;

CREATE TEMP TABLE span_ends (site_no INTEGER PRIMARY KEY);
INSERT INTO span_ends
SELECT s.rowid FROM ordered_sites s LEFT JOIN ordered_sites n ON n.rowid = s.rowid + 1
WHERE (s.kernel_key, s.function_no, s.cause, s.is_local) IS NOT (n.kernel_key, n.function_no, n.cause, n.is_local);

CREATE TEMP TABLE spans AS
SELECT kernel_key, function_no, cause, is_local, code_offset AS last_offset,
       (SELECT code_offset FROM ordered_sites
        WHERE rowid = 1 + coalesce((SELECT max(site_no) FROM span_ends WHERE site_no < e.site_no), 0)) AS first_offset
FROM span_ends e CROSS JOIN ordered_sites s ON s.rowid = e.site_no WHERE cause IS NOT NULL;
CREATE INDEX temp.spans_by_key ON spans (kernel_key);

-- The next two are sums over a run's launches.
CREATE TEMP TABLE placed AS
SELECT s.kernel_key, s.run_id, device, cause, is_local,
       total(launches * (SELECT total(executed) FROM site_counts c
                         WHERE c.run_id = s.run_id AND c.shape_no = s.shape_no AND c.function_no = p.function_no
                           AND code_offset BETWEEN first_offset AND last_offset)) AS accesses,
       total(launches * (SELECT total(sectors) FROM site_counts c
                         WHERE c.run_id = s.run_id AND c.shape_no = s.shape_no AND c.function_no = p.function_no
                           AND code_offset BETWEEN first_offset AND last_offset)) AS sectors
FROM shapes s CROSS JOIN spans p ON p.kernel_key = s.kernel_key
GROUP BY 1, 2, 3, 4, 5;
CREATE INDEX temp.placed_by_key ON placed (kernel_key, run_id, device);

CREATE TEMP TABLE unplaced AS
SELECT kernel_key, run_id, device, has_sass, weight, sass_sectors > placed_sectors * (1 + 1e-12) AS is_outside,
       accesses - placed_accesses AS accesses, sectors > placed_sectors * (1 + 1e-12) AS has_traffic
FROM (SELECT kernel_key, run_id, device, max(counts_source = 'sass') AS has_sass,
             sum(CASE WHEN counts_source IS NOT NULL THEN weight END) AS weight,
             sum(1.0 * weight * local_loads) + sum(1.0 * weight * local_stores) AS accesses,
             sum(CASE WHEN counts_source <> 'code' THEN 1.0 * weight * (local_load_sectors + local_store_sectors) END)
                 AS sectors,
             total(1.0 * weight * (sass_load_sectors + sass_store_sectors)) AS sass_sectors,
             (SELECT total(accesses * is_local) FROM placed p
              WHERE (p.kernel_key, p.run_id, p.device) = (s.kernel_key, s.run_id, s.device)) AS placed_accesses,
             (SELECT total(sectors * is_local) FROM placed p
              WHERE (p.kernel_key, p.run_id, p.device) = (s.kernel_key, s.run_id, s.device)) AS placed_sectors
      FROM _shape_counts s WHERE run_id IN shipped_runs GROUP BY kernel_key, run_id, device);

WITH parts AS (
    SELECT u.kernel_key, run_id, device, cause,
           CASE WHEN has_sass
                THEN (SELECT total(accesses) FROM placed p
                      WHERE (p.kernel_key, p.run_id, p.device, p.cause) = (u.kernel_key, u.run_id, u.device, c.cause))
                     / weight
                WHEN NOT has_traffic AND is_local THEN 0 END AS accesses
    FROM unplaced u CROSS JOIN cause_sites c ON c.kernel_key = u.kernel_key
    UNION ALL
    SELECT u.kernel_key, run_id, device, coalesce(cause, 'unknown'), accesses / weight
    FROM unplaced u LEFT JOIN _sole_causes c ON c.kernel_key = u.kernel_key AND NOT is_outside WHERE has_traffic)
SELECT kernel_key, cause, coalesce(sites, 0) AS sites, avg(accesses) AS accesses,
       coalesce(code_sites, 0) AS code_sites, coalesce(sites_in_loops, 0) AS sites_in_loops
FROM (SELECT kernel_key, cause, sum(accesses) AS accesses FROM parts GROUP BY kernel_key, cause, run_id, device)
LEFT JOIN cause_sites USING (kernel_key, cause)
GROUP BY kernel_key, cause;
