-- What begins in a window on some tracks, by name. It counts work as the reports do.
-- uses: repeated_copies, without_overlaps
SELECT category, name, any_value(label) AS label, sum(count)::BIGINT AS count, sum(total_ns) AS total_ns,
       round(sum(total_ns) / sum(timed))::BIGINT AS mean_ns, min(min_ns) AS min_ns, max(max_ns) AS max_ns
FROM (
  -- Grouped before the tracks are chosen, so that each row's id is never spelled out.
  SELECT track_kind, process, track_place, track_lane, track_topic, category, name, label,
         sum(part) AS count, sum(part) FILTER (ns IS NOT NULL) AS timed,
         sum(coalesce(merged_ns // records, counted_ns)) AS total_ns, min(ns) AS min_ns, max(ns) AS max_ns
  FROM (SELECT *, 1 / coalesce(records, 1) AS part, coalesce(merged_ns, counted_ns) AS ns
        FROM without_overlaps('timeline_events')
        LEFT JOIN repeated_copies USING (session, process, correlation, graph_node))
  WHERE start_ns >= {from} AND start_ns < {until} GROUP BY ALL)
WHERE track_id(track_kind, process, track_place, track_lane, track_topic) IN ({tracks})
GROUP BY category, name
ORDER BY total_ns DESC NULLS LAST, count DESC, name
