-- The page's table of kernels, in rank order.
SELECT s.kernel_id, kernel, NULL AS label,
       coalesce((SELECT hint FROM namesakes WHERE kernel_key = _kernel_key), '') AS _hint,
       s.device, nvtx_range, s.launches, timed_launches,
       mean_ns, est_total_ns, gpu_time_pct, s.registers, s.stack_bytes, s.stack_bounded,
       theoretical_occupancy, achieved_occupancy, occupancy_limiter, local_loads, local_stores,
       local_load_sectors + local_store_sectors AS sectors, calls, est_lost_pct, est_lost_ns, verdict,
       main_cause, sites, missing_reason, _cause AS cause, cause_source, cause_reason, samples,
       stall_pct, other_limiter, other_limiter_pct,
       #include "limiter_sentence.inc" AS limiter_sentence,
       k.origin, NULL AS vendor, est_calls, sites_in_loops,
       -- Without the compiler's marks, a spill is an access of unknown cause.
       CASE WHEN sites = 0 OR sites AND k.compiler_version >= 126
            THEN (SELECT count(*) FROM access_sites
                  WHERE kernel_key = _kernel_key AND space <> 'generic'
                    AND cause IN ('spill', 'spill_shared')) END AS spill_sites,
       -- A place is a run and a device. A sole run has a row here for each of its devices.
       r.places, shown.name AS shown_run, r.device AS shown_device, r.launches AS shown_launches,
       r.timed_places, least_mean_ns, most_mean_ns,
       CASE WHEN s.runs > 1 AND r.timed_places > 1 THEN 100 * (most_mean_ns - least_mean_ns) / mean_ns END
           AS spread_pct,
       CASE WHEN least_mean_ns < most_mean_ns THEN slow.name END AS slowest,
       slow.host AS slowest_host, r.slowest_device
FROM named s
CROSS JOIN kernels k ON k.kernel_key = _kernel_key
CROSS JOIN kernel_runs r ON r.kernel_key = _kernel_key
CROSS JOIN run_names shown ON shown.run_id = r.run_id
CROSS JOIN run_names slow ON slow.run_id = r.slowest_run_id;
