-- Time by range name, with no tree and no GPU time, and so many times quicker than `ranges`. The share is of the
-- time in outermost ranges, or of the largest total if a name inside itself makes that larger.
WITH labels AS MATERIALIZED (
  SELECT name, label, dense_rank() OVER (ORDER BY label) AS label_id
  FROM (SELECT DISTINCT text AS name, range_label(text) AS label FROM stored.names)
), totals AS MATERIALIZED (
  SELECT label_id, duration_stats(duration_ns) AS stats, sum(if(depth > 0, 0, duration_ns)) AS outermost_ns
  FROM ranges LEFT JOIN labels USING (name)
  GROUP BY label_id
)
SELECT stats.total_ns / (SELECT nullif(greatest(sum(outermost_ns), max(stats.total_ns)), 0) FROM totals) AS share,
       stats.*, label AS name
FROM totals LEFT JOIN (SELECT DISTINCT label_id, label FROM labels) USING (label_id)
ORDER BY stats.total_ns DESC NULLS LAST, label
