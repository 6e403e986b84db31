-- What diff and check compare, for each kernel over all its runs and devices.
WITH collectors AS (
    SELECT kernel_key, total(weight * (counts_source = 'sass')) / total(weight) AS sass_share,
           CASE WHEN count(counter_loads) = count(*)
                 AND min((counter_loads OR NOT counter_load_sectors) AND (counter_stores OR NOT counter_store_sectors))
                THEN total(1.0 * weight * (counter_loads + counter_stores)) / total(weight) END AS counter_accesses,
           CASE WHEN count(counter_loads) = count(*)
                THEN total(1.0 * weight * (counter_load_sectors + counter_store_sectors)) / total(weight)
           END AS counter_sectors
    FROM _shape_counts WHERE counts_source IN ('sass', 'counters') AND run_id IN shipped_runs
    GROUP BY kernel_key)
SELECT _kernel_key AS kernel_key, kernel_id, kernel, mangled_name, _hint AS shape,
       sum(r.launches) AS launches, total(est_total_ns) / sum(r.launches * (mean_ns IS NOT NULL)) AS mean_ns,
       sum(timed_launches) = 0 AS is_time_marked, sum(est_total_ns) AS est_total_ns, r.registers, r.stack_bytes, r.stack_bounded,
       avg(theoretical_occupancy) AS theoretical_occupancy, avg(achieved_occupancy) AS achieved_occupancy,
       avg(local_loads + local_stores) AS local_accesses,
       avg(local_load_sectors + local_store_sectors) AS local_sectors, avg(calls) AS calls,
       max(missing_reason) AS missing_reason, max(_sass_reason) AS sass_reason, compiler_version,
       architecture, may_use_local, sass_share, counter_accesses, counter_sectors,
       _kernel_key NOT IN _unlinked_kernels AS is_linked,
       _kernel_key IN _unlinked_kernels
           AND EXISTS (SELECT 1 FROM call_sites WHERE kernel_key = _kernel_key
                       AND (kind = 'indirect' OR kind = 'direct' AND external_name IS NOT NULL))
           AS calls_other_object, -- or may, through a pointer
       may_call IS NULL OR EXISTS (SELECT 1 FROM call_sites WHERE kernel_key = _kernel_key AND kind = 'system')
           AS calls_system,
       CASE WHEN may_call IS NOT NULL AND (compiler_version >= 126 OR NOT r.sites)
            THEN (SELECT count(*) FROM access_sites
                  WHERE kernel_key = _kernel_key AND space <> 'generic'
                    AND cause IN ('spill', 'spill_shared')) END AS spill_sites,
       CASE WHEN may_call IS NOT NULL
            THEN (SELECT count(*) FROM call_sites WHERE kernel_key = _kernel_key AND kind <> 'helper')
       END AS call_sites,
       coalesce(unread_reason, 'its compiler leaves no marks on spills') AS unmarked_reason,
       (SELECT min(complete) FROM runs WHERE variant IS NULL) AS is_complete,
       (SELECT max(source = 'record') FROM runs) AS is_recorded,
       CASE WHEN may_call IS NOT NULL
            THEN (SELECT coalesce(sum(s.sites_in_loops), 0) FROM cause_sites s WHERE s.kernel_key = _kernel_key)
       END AS sites_in_loops,
       -- Only sm_90 has wgmma.
       coalesce(k.serialises_wgmma, nullif(k.architecture = 90, 1)) AS serialises_wgmma,
       k.is_debug, k.registers_set_by, k.static_shared_bytes, k.launch_bound_threads, k.unread_reason,
       k.barriers
FROM named r JOIN (SELECT kernel_key, may_use_local, may_call, compiler_version, architecture, unread_reason,
                          serialises_wgmma, is_debug, registers_set_by, static_shared_bytes, launch_bound_threads,
                          barriers
                   FROM kernels) k ON k.kernel_key = _kernel_key
LEFT JOIN collectors c ON c.kernel_key = _kernel_key
GROUP BY _kernel_key ORDER BY kernel, kernel_id;
