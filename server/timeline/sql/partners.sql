-- The call that launched the chosen event, or the work that it launched.
CREATE TABLE partners AS
SELECT if(track_kind = 'api', 'launch', 'work') AS relation, track, start_ns, drawn_ns, label, category
FROM timeline_events
WHERE track_kind IN ({kinds}) AND (process, correlation) IN (SELECT process, correlation FROM chosen_event)
