-- What other_limiter and other_limiter_pct of the row say, in words.
CASE other_limiter
WHEN 'divergence' THEN printf('%.0f of 32 threads are active', 32 * other_limiter_pct / 100)
WHEN 'small_grid' THEN CASE WHEN other_limiter_pct < 1 THEN 'the grid fills under 1% of the GPU'
                            ELSE printf('the grid fills %.0f%% of the GPU', other_limiter_pct) END
WHEN 'compute' THEN printf('in %.0f%% of the samples, other code issues or waits for a busy math pipe',
                           other_limiter_pct)
ELSE printf('%.0f%% of the samples wait ', other_limiter_pct)
     || CASE other_limiter WHEN 'memory' THEN 'for global memory' WHEN 'barriers' THEN 'at barriers'
                           WHEN 'latency' THEN 'for earlier instructions' END
     || ', with nothing else to issue'
END
