-- uses: judged_steps, step_work
SELECT rank, process, step, start_ns, duration_ns, host_ns, duration_ns / nullif(median_ns, 0) AS times_median, outlier,
       coalesce(launched, 0) AS kernels, gpu_ns, name
FROM judged_steps
LEFT JOIN (SELECT process, step, count(*) FILTER (kind IN ('compute', 'communication')) AS launched,
                  sum(counted_ns) AS gpu_ns
           FROM step_work GROUP BY process, step) USING (process, step)
-- A filter of work leaves out the steps that have none of it.
WHERE launched IS NOT NULL
   OR (getvariable('range') IS NULL AND getvariable('kernel') IS NULL AND getvariable('devices') IS NULL)
ORDER BY rank, process, step
