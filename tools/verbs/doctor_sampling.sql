-- What the doctor's recording with --sampling first shows. The kernel is so short that it may get no
-- samples, so the question is only whether they could be taken.
SELECT coalesce(reason_code IN ('few_samples', 'samples_empty'), 1) AS is_fine, reason
FROM sampled_kernels;
