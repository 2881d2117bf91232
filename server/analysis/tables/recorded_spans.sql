-- Each session's time from its first GPU work to its last, less the pauses of the process that paused least.
-- uses: all_extents, window_gaps
CREATE TABLE recorded_spans AS
WITH extents AS MATERIALIZED (
  SELECT session, min(start_ns) AS first_ns, max(end_ns) AS last_ns FROM all_extents GROUP BY session
), paused AS (
  SELECT session, sum(greatest(0, least(resumed_ns, last_ns) - greatest(paused_ns, first_ns))) AS total_ns
  FROM window_gaps JOIN extents USING (session) GROUP BY session, process
)
SELECT session, (last_ns - first_ns - coalesce(min(total_ns), 0))::BIGINT AS span_ns
FROM extents LEFT JOIN paused USING (session) GROUP BY session, first_ns, last_ns
