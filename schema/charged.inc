-- The samples of the kernel `f` that are charged to a cause. It repeats _charged_samples for one
-- kernel, as SQLite would make all of that view for each row of an outer query.
(SELECT cause, t.samples, t.idle_samples
 FROM site_samples t JOIN access_sites USING (kernel_key, function_no, code_offset)
 WHERE t.run_id = f.run_id AND t.device = f.device AND t.kernel_key = f.kernel_key
 UNION ALL
 SELECT 'calls', t.samples, t.idle_samples
 FROM site_samples t JOIN call_sites USING (kernel_key, function_no, code_offset)
 WHERE t.run_id = f.run_id AND t.device = f.device AND t.kernel_key = f.kernel_key
   AND kind <> 'helper'
 UNION ALL
 SELECT 'calls', return_samples, return_idle_samples
 FROM function_samples t JOIN functions USING (kernel_key, function_no)
 WHERE t.run_id = f.run_id AND t.device = f.device AND t.kernel_key = f.kernel_key
   AND function_no > 0 AND NOT is_helper)
