-- What begins in a window on some tracks, by name.
SELECT category, name, any_value(label) AS label, sum(count)::BIGINT AS count, sum(total_ns) AS total_ns,
       round(sum(total_ns) / sum(timed))::BIGINT AS mean_ns, min(min_ns) AS min_ns, max(max_ns) AS max_ns
FROM (
  -- Grouped before the tracks are chosen, so that each row's id is never spelled out.
  SELECT track_kind, process, track_place, track_lane, track_topic, category, name, label,
         count(*) AS count, count(duration_ns) AS timed, sum(duration_ns) AS total_ns,
         min(duration_ns) AS min_ns, max(duration_ns) AS max_ns
  FROM timeline_events WHERE start_ns >= {from} AND start_ns < {until} GROUP BY ALL)
WHERE track_id(track_kind, process, track_place, track_lane, track_topic) IN ({tracks})
GROUP BY category, name
ORDER BY total_ns DESC NULLS LAST, count DESC, name
