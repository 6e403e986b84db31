-- The kernels of the program as shipped. The steps are those of the shape that takes the most time.
-- A shape past the cap may have any block that the kernel's bounds and registers allow: this is
-- sweep_plan_most_registers the other way round.
SELECT k.kernel_key, kernel_id, name AS kernel, mangled_name, cubin_key, registers, register_limit,
       registers_set_by, (SELECT min(architecture) FROM devices) AS architecture,
       max(coalesce(block_x * block_y * block_z,
                    min(coalesce(launch_bound_threads, 1024),
                        coalesce(512 / ((registers + 7) / 8 * 8) * 128, 1024)))) AS block,
       substr(max(printf('%020d', timed_ns + marked_ns) || register_steps), 21) AS register_steps,
       (SELECT count(*) FROM kernels other WHERE other.name = k.name) AS namesakes
FROM kernels k JOIN shapes USING (kernel_key)
GROUP BY k.kernel_key ORDER BY total(timed_ns + est_gap_ns + marked_ns) DESC;
