-- A replay has no run of its own, so its rows go with the first run as shipped.
INSERT INTO sweep_variants (run_id, method, shipped_kernel_key, kernel_key, variant, register_limit,
                            reason, reason_code, results, method_reason, block_threads, trial_ns,
                            shipped_trial_ns, trial_noise_ns, theoretical_occupancy,
                            achieved_occupancy, local_loads, local_stores)
SELECT 1, 'replay', * FROM replayed;
DROP TABLE replayed;
