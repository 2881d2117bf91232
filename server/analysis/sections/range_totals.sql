-- answers: How long did the ranges of each name last?
-- manual: #totals-by-name
-- empty: no NVTX range or operator was recorded. `kernwire run --pytorch` adds them to a script
-- timeline: longest, name
-- columns:
--   share      share     Time
--   total_ns   duration
--   count      count
--   mean_ns    duration
--   median_ns  duration
--   min_ns     duration
--   max_ns     duration
--   stddev_ns  duration  Std dev
--   name       name
--
-- Time by range name, with no tree and no GPU time, and so many times quicker than `ranges`. The share is the time in
-- which a range of that name was open on a thread, over the time in which any was.
WITH labels AS MATERIALIZED (
  SELECT name, label, dense_rank() OVER (ORDER BY label) AS label_id
  FROM (SELECT DISTINCT text AS name, range_label(text) AS label FROM stored.names)
), named AS NOT MATERIALIZED (
  SELECT coalesce(label_id, 0) AS label_id, process, thread, depth, start_ns, duration_ns, start_ns + duration_ns AS end_ns
  FROM ranges LEFT JOIN labels USING (name)
), totals AS MATERIALIZED (
  -- A name that is always at one depth inside others is never inside itself, so its ranges need no sorting.
  SELECT label_id, duration_stats(duration_ns) AS stats,
         min(coalesce(depth, 0)) = 0 OR min(depth) < max(depth) AS may_overlap
  FROM named GROUP BY label_id
), covered AS MATERIALIZED (
  SELECT label_id, sum(if(end_ns IS NULL, duration_ns, time_past(start_ns, end_ns, name_to))) AS open_ns,
         sum(if(end_ns IS NULL, duration_ns, time_past(start_ns, end_ns, any_to))) AS added_ns
  FROM (SELECT *, max(end_ns) OVER earlier AS any_to, max(end_ns) OVER earlier_of_name AS name_to
        FROM named SEMI JOIN (FROM totals WHERE may_overlap) USING (label_id)
        WINDOW earlier AS (PARTITION BY process, thread ORDER BY start_ns ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING),
               earlier_of_name AS (PARTITION BY process, thread, label_id ORDER BY start_ns
                                   ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING))
  GROUP BY label_id
), times AS MATERIALIZED (
  SELECT label_id, stats, coalesce(open_ns, stats.total_ns) AS open_ns, added_ns FROM totals LEFT JOIN covered USING (label_id)
)
-- An outermost range may be unfinished, or left out by a filter.
SELECT open_ns / (SELECT nullif(greatest(sum(added_ns), max(open_ns)), 0) FROM times) AS share, stats.*, label AS name
FROM times LEFT JOIN (SELECT DISTINCT label_id, label FROM labels) USING (label_id)
ORDER BY stats.total_ns DESC NULLS LAST, label
