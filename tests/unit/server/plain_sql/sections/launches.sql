-- uses: all_work, launch_calls
WITH launches AS MATERIALIZED (
  SELECT rank, process, device, stream, correlation, call, call_start_ns, call_end_ns - call_start_ns AS call_ns,
         greatest(0, min(start_ns) - call_end_ns) AS delay_ns, greatest(max(end_ns), call_start_ns + 1) AS end_ns,
         sum(duration_ns) AS work_ns, bool_or(chosen) AS chosen
  FROM all_work JOIN launch_calls USING (session, process, correlation)
  WHERE call_end_ns IS NOT NULL AND all_work.end_ns IS NOT NULL
  GROUP BY rank, process, device, stream, correlation, call, call_start_ns, call_end_ns
), queued AS (
  SELECT *, sum(sign) OVER (PARTITION BY process, device, stream
                            ORDER BY if(sign = 1, call_start_ns, end_ns), sign, correlation
                            ROWS UNBOUNDED PRECEDING) - 1 AS depth
  FROM launches, (VALUES (1), (-1)) AS signs(sign)
  QUALIFY sign = 1 AND chosen
)
SELECT rank, process, device, stream, count(*) AS count, sum(call_ns) AS call_total_ns,
       round(median(call_ns))::BIGINT AS call_median_ns, max(call_ns) AS call_max_ns,
       round(median(delay_ns))::BIGINT AS delay_median_ns, max(delay_ns) AS delay_max_ns,
       round(avg(depth), 1) AS depth_mean, max(depth) AS depth_max,
       count(*) FILTER (work_ns < call_ns) AS shorter_than_call, call
FROM queued
GROUP BY rank, process, device, stream, call
ORDER BY call_total_ns DESC, process, device, stream, call
