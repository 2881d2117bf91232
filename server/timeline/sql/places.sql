-- The chosen event, and the call that launched it or the work that it launched. A runtime call may hold
-- a driver call of the same correlation, and is the longer.
WITH partners AS (
  FROM timeline_events
  WHERE track_kind IN ({partners}) AND (process, correlation) IN (SELECT process, correlation FROM chosen_event))
SELECT relation, track, start_ns, drawn_ns AS duration_ns, coalesce(label, '') AS name, category FROM (
  SELECT 'self' AS relation, * FROM chosen_event
  UNION ALL (SELECT if(track_kind = 'api', 'launch', 'work'), * FROM partners
             ORDER BY start_ns, duration_ns DESC LIMIT {limit}))
ORDER BY relation <> 'self', start_ns, track
