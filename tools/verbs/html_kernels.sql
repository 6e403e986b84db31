-- The page's table of kernels, in rank order.
SELECT kernel_id, kernel, NULL AS label, _hint, device, nvtx_range, launches, timed_launches,
       mean_ns, est_total_ns, gpu_time_pct, registers, stack_bytes, stack_bounded, theoretical_occupancy,
       achieved_occupancy, occupancy_limiter, local_loads, local_stores,
       local_load_sectors + local_store_sectors AS sectors, calls, est_lost_pct, est_lost_ns, verdict,
       main_cause, sites, missing_reason, _kernel_key
FROM named;
