-- What the doctor's recording shows. The kernel makes ?1 local loads and as many stores.
WITH run AS (SELECT *, EXISTS (SELECT 1 FROM shapes WHERE counters_reason_code = 'counters_denied') AS is_denied
             FROM run_info LEFT JOIN launch_shapes USING (run_id))
SELECT 'driver' AS item, launches > 0 AS is_fine,
       printf('%sCUDA %d.%d, %s', driver_version || ', ', cuda_version / 1000, cuda_version % 1000 / 10,
              coalesce(devices, 'but no launch was seen')) AS detail FROM run
UNION ALL SELECT 'CUPTI', 1, cupti_path FROM run
UNION ALL SELECT 'trace', mean_ns > 0, coalesce(time_reason, printf('%.1f us a launch', mean_ns / 1000)) FROM run
UNION ALL SELECT 'permission', NOT is_denied,
       CASE WHEN is_denied THEN 'the counters are for administrators only: run as root (in a container, with '
            || '--cap-add SYS_ADMIN), or put "options nvidia NVreg_RestrictProfilingToAdminUsers=0" in '
            || '/etc/modprobe.d/nvidia.conf and reboot' ELSE 'the counters are not denied' END FROM run
UNION ALL SELECT 'counters', counter_loads = ?1 AND counter_stores = ?1,
       coalesce(counters_reason, counter_loads || ' of ' || ?1 || ' local loads counted') FROM run
UNION ALL SELECT 'SASS metrics', sass_loads = ?1 AND sass_stores = ?1,
       coalesce(sass_reason, sass_loads || ' of ' || ?1 || ' local loads counted') FROM run;
