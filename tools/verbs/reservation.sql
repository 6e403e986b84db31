-- The driver reserves a stack for every thread that the device can hold: the context's limit, which
-- it raises to fit the largest stack launched.
SELECT kernel, NULL AS _label, stack_bytes, max(stack_limit_bytes, stack_bytes) AS per_thread, threads,
       max(stack_limit_bytes, stack_bytes) * threads AS bytes
FROM (SELECT kernel, stack_bytes FROM named
      WHERE stack_bytes = (SELECT max(stack_bytes) FROM summary) LIMIT 1),
     (SELECT max(stack_limit_bytes) AS stack_limit_bytes,
             max(multiprocessors * threads_per_multiprocessor) AS threads
      FROM devices WHERE run_id IN shipped_runs)
WHERE bytes IS NOT NULL;
