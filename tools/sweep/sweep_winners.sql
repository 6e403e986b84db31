SELECT kernel_key, variant, register_limit, results FROM _sweep_rows WHERE is_winner
ORDER BY total_ns * (1 - mean_ns / shipped_ns) DESC;
