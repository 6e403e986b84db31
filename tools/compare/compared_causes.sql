-- Per launch, over a kernel's runs and devices. `code_sites` leaves out generic accesses, which are
-- sites only where SASS metrics counted them.
SELECT kernel_key, cause, max(sites) AS sites, avg(accesses) AS accesses,
       (SELECT count(*) FROM access_sites a
        WHERE a.kernel_key = t.kernel_key AND a.cause = t.cause AND space <> 'generic') AS code_sites
FROM (SELECT kernel_key, cause, sum(sites) AS sites, sum(loads + stores) AS accesses
      FROM local_traffic WHERE run_id IN shipped_runs GROUP BY run_id, device, kernel_key, cause) t
GROUP BY kernel_key, cause;
