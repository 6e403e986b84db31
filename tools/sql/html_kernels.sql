SELECT kernel_id, kernel, NULL AS label, hint AS _hint, device, nvtx_range, r.launches, timed_launches,
       mean_ns, est_total_ns, gpu_time_pct, registers, stack_bytes, stack_bounded, theoretical_occupancy,
       achieved_occupancy, occupancy_limiter, local_loads, local_stores,
       local_load_sectors + local_store_sectors AS sectors, calls, est_lost_pct, est_lost_ns, verdict,
       main_cause, sites, missing_reason, _kernel_key
FROM ranked r LEFT JOIN usual_shapes ON kernel_key = _kernel_key
ORDER BY est_total_ns DESC, sites_in_loops DESC, sites DESC, kernel;
