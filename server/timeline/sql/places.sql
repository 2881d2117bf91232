-- The chosen event and its first partners. A runtime call may hold a driver call of the same correlation, and is the longer.
SELECT relation, track, start_ns, drawn_ns AS duration_ns, coalesce(label, '') AS name, category FROM (
  SELECT 'self' AS relation, track, start_ns, drawn_ns, label, category FROM chosen_event
  UNION ALL (FROM partners ORDER BY start_ns, drawn_ns DESC LIMIT {limit}))
ORDER BY relation <> 'self', start_ns, track
