-- answers: Which groups and operations took the communication time?
-- manual: #ranks
-- empty: no communication kernel was recorded
-- uses: collective_calls, collective_waits
-- columns:
--   share       share     Time
--   total_ns    duration
--   count       count
--   mean_ns     duration
--   median_ns   duration
--   min_ns      duration
--   max_ns      duration
--   stddev_ns   duration  Std dev
--   waited_ns   duration
--   bytes       bytes
--   group_name  text
--   operation   name
SELECT share_of(stats.total_ns) AS share, stats.*, waited_ns, bytes, group_name, operation
FROM (SELECT group_name, operation, duration_stats(duration_ns) AS stats, sum(waited_ns) AS waited_ns,
             sum(bytes) AS bytes
      FROM collective_calls c JOIN collective_waits w ON id = c.rowid WHERE w.chosen GROUP BY group_name, operation)
ORDER BY stats.total_ns DESC NULLS LAST, group_name, operation
