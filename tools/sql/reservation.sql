-- The driver reserves a stack for every thread that the device can hold: the context's limit, which
-- it raises to fit the largest stack launched.
SELECT kernel_id, kernel, NULL AS _label, max(stack_limit_bytes, stack_bytes) AS per_thread,
       stack_bytes, multiprocessors * threads_per_multiprocessor AS threads,
       max(stack_limit_bytes, stack_bytes) * multiprocessors * threads_per_multiprocessor AS bytes
FROM per_device JOIN devices USING (run_id, device)
WHERE stack_bytes IS NOT NULL AND stack_limit_bytes IS NOT NULL
ORDER BY bytes DESC, stack_bytes DESC LIMIT 1;
