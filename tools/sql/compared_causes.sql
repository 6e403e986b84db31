-- Per launch, over a kernel's runs and devices. 
SELECT kernel_key, cause, max(sites) AS sites, avg(accesses) AS accesses
FROM (SELECT kernel_key, cause, sum(sites) AS sites, sum(loads + stores) AS accesses
      FROM local_traffic WHERE run_id IN shipped_runs GROUP BY run_id, device, kernel_key, cause)
GROUP BY kernel_key, cause;
