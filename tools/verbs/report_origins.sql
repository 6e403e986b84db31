-- The files that the kernels came from, by their share of the GPU's time.
SELECT origin, count(DISTINCT _kernel_key) AS kernels, sum(gpu_time_pct) AS gpu_time_pct
FROM summary CROSS JOIN kernels ON kernel_key = _kernel_key
WHERE +_kernel_key IN chosen GROUP BY origin ORDER BY 3 DESC, 2 DESC, 1;
