-- The page's table of kernels, in rank order.
SELECT kernel_id, kernel, NULL AS label, _hint, device, nvtx_range, launches, timed_launches,
       mean_ns, est_total_ns, gpu_time_pct, registers, stack_bytes, stack_bounded, theoretical_occupancy,
       achieved_occupancy, occupancy_limiter, local_loads, local_stores,
       local_load_sectors + local_store_sectors AS sectors, calls, est_lost_pct, est_lost_ns, verdict,
       main_cause, sites, missing_reason, _kernel_key, _cause AS cause, cause_source, cause_reason, samples,
       stall_pct, other_limiter, other_limiter_pct,
       (SELECT phrase FROM limiter_phrases p WHERE p.other_limiter = named.other_limiter) AS limiter_phrase
FROM named;
