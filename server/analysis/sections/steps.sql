-- answers: How long was each iteration, and which were unusual?
-- manual: #steps
-- empty: no range looks like an iteration. Name the range or kernel that marks one with `--step`, or record
--   with `kernwire run --pytorch`
-- companions: step_summary, steps
-- offered: 70
-- rows: all
-- worst: times_median DESC, duration_ns DESC
-- keeps: The slowest, compared with their process's median
-- timeline: time, start_ns, duration_ns
-- uses: derived.step_sums, judged_steps
-- columns:
--   rank          id
--   process       id
--   step          id
--   start_ns      time
--   duration_ns   duration
--   host_ns       duration
--   times_median  ratio
--   outlier       text
--   kernels       count
--   gpu_ns        duration  GPU time
--   name          name
--
-- Each iteration, with the GPU work that it launched.
SELECT rank, process, step, start_ns, duration_ns, host_ns, duration_ns / nullif(median_ns, 0) AS times_median, outlier,
       coalesce(launched, 0) AS kernels, gpu_ns, name
FROM judged_steps
LEFT JOIN (SELECT process, start_ns, launched, gpu_ns FROM derived.step_sums) USING (process, start_ns)
-- A filter of work leaves out the steps that have none of it.
WHERE launched IS NOT NULL
   OR (getvariable('range') IS NULL AND getvariable('kernel') IS NULL AND getvariable('devices') IS NULL)
ORDER BY rank, process, step
