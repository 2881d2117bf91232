-- Cuts each gap at the launch of the work that ended it, and gives both parts a cause. docs/reports.md has the
-- definitions. If missing work was launched earlier, the cut is there, and the rest is unknown.
-- The host's time from `from_ns` to `to_ns`, on `host_thread`, tells where it was.
-- uses: awaiting_work, blocking_calls, missing_work, range_labels
CREATE MACRO gap_parts(source) AS TABLE
WITH waits AS (
  SELECT process, thread, call, start_ns, end_ns FROM blocking_calls
  UNION ALL
  SELECT process, thread, name, start_ns, start_ns + duration_ns FROM main.api_calls
  WHERE duration_ns >= 50000 AND name IN ('cudaFree', 'cudaFreeHost', 'hipFree', 'hipHostFree', 'cuMemFree', 'cuMemFree_v2', 'cuMemFreeHost')
), outer_waits AS (
  -- A short wait on one thread must not hide a long one on another.
  FROM waits
  QUALIFY coalesce(end_ns > max(end_ns) OVER (
    PARTITION BY process ORDER BY start_ns, end_ns DESC ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING), true)
), loading AS (
  SELECT process, thread, start_ns,
         max(start_ns + duration_ns) OVER (PARTITION BY process, thread ORDER BY start_ns) AS end_ns
  FROM main.ranges SEMI JOIN (FROM range_labels WHERE regexp_matches(label, '(?i)data.?load|load.?(data|batch)')) USING (name)
  WHERE duration_ns >= 1000000 AND kind NOT LIKE 'python%'
), marked AS (
  SELECT g.*, m.from_ns AS missing_from_ns,
         coalesce(m.from_ns < least(g.start_ns, call_start_ns), false) AS lacks_work
  FROM (SELECT *, start_ns - gap_ns AS idle_from_ns FROM query_table(source) WHERE gap_ns > 0) g
  ASOF LEFT JOIN missing_work m ON m.process = g.process AND idle_from_ns < until_ns
), cut AS (
  SELECT * REPLACE (if(lacks_work, missing_from_ns, call_start_ns) AS call_start_ns),
    CASE
      WHEN lacks_work AND call_end_ns IS NOT NULL THEN greatest(idle_from_ns, missing_from_ns)
      WHEN kind = 'pause' THEN start_ns
      WHEN call_end_ns IS NULL THEN idle_from_ns
      -- A call that waits for its copy has launched it long before it returns, unless it has to stage the data.
      WHEN kind = 'copy' AND call_end_ns >= end_ns AND is_staged IS NOT TRUE
        THEN least(start_ns, greatest(idle_from_ns, call_start_ns + 50000))
      ELSE least(start_ns, greatest(idle_from_ns, call_end_ns))
    END AS launched_ns
  FROM marked
), judged AS (
  SELECT g.*, b.call AS blocking_call, b.thread AS blocked_thread, b.start_ns AS blocked_from_ns,
    if(b.end_ns >= idle_from_ns, b.end_ns - b.start_ns, NULL) AS blocked_ns,
    coalesce(launched_ns - idle_from_ns >= 1000000 AND 2 * (least(l.end_ns, launched_ns) - greatest(l.start_ns, idle_from_ns))
             >= launched_ns - idle_from_ns AND l.start_ns IS NOT NULL AND (b.end_ns > l.start_ns) IS NOT TRUE, false) AS is_loading,
    -- Had the host not waited, its next launch would have been in time.
    blocked_ns IS NOT NULL AND NOT is_loading AND call_start_ns - b.end_ns <= greatest(50000, blocked_ns)
      AND launched_ns - b.end_ns <= greatest(1000000, blocked_ns) AS was_blocked,
    CASE
      WHEN lacks_work THEN 'unknown'
      WHEN call_end_ns IS NULL THEN if(is_managed, 'migration', 'unknown')
      WHEN awaits AND (launched_ns = idle_from_ns OR g.start_ns - launched_ns > 30000) THEN 'stream_wait'
      WHEN g.start_ns - launched_ns <= 30000 THEN 'latency'
      ELSE 'queued'
    END AS later_cause
  FROM cut g
  ASOF LEFT JOIN outer_waits b ON b.process = g.process AND idle_from_ns >= b.start_ns
  ASOF LEFT JOIN loading l ON l.process = g.process AND l.thread = g.thread AND (idle_from_ns + launched_ns) // 2 >= l.start_ns
  LEFT JOIN awaiting_work a ON a.process = g.process AND a.correlation = g.correlation
)
SELECT process, host, rank, device, stream, in_graph, launch_stack, thread AS launch_thread, blocked_ns, is_hosts AND is_loading AS is_loading,
       lacks_work AND NOT is_hosts AS lacks_work,
       if(is_hosts, idle_from_ns, launched_ns) AS part_from_ns, if(is_hosts, launched_ns, start_ns) AS part_to_ns,
       CASE WHEN NOT is_hosts THEN later_cause WHEN was_blocked THEN 'sync' ELSE 'host_late' END AS cause,
       if(is_hosts AND later_cause = 'latency', start_ns - launched_ns, 0) AS latency_ns,
       if(cause = 'sync', blocking_call, NULL) AS blocking_call, if(cause = 'sync', blocked_thread, thread) AS host_thread,
       CASE cause WHEN 'sync' THEN blocked_from_ns WHEN 'host_late' THEN idle_from_ns ELSE call_start_ns END AS from_ns,
       if(cause = 'host_late', launched_ns, from_ns) AS to_ns
FROM judged, (VALUES (true), (false)) AS halves(is_hosts)
WHERE part_to_ns > part_from_ns
