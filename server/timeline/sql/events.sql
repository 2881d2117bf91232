-- What the timeline draws, with every column of its own table. The index (engine/timeline) gives
-- the same tracks and labels. A kernel's label and category are its own, and the other tables' rows
-- come from their declarations.
CREATE MACRO track_id(kind, process, place, lane, topic) AS
  concat(kind, '.', process, '.', place, '.', lane, '.', topic);

CREATE VIEW timeline_events AS
SELECT *, track_id(track_kind, process, track_place, track_lane, track_topic) AS track,
       if(unfinished, -2, coalesce(duration_ns, -1)) AS drawn_ns
FROM (
  SELECT name, * EXCLUDE (name), 'stream' AS track_kind, device AS track_place, stream AS track_lane,
         if(is_communication, 'communication', 'kernel') AS category, left(short_name, 256) AS label
  FROM kernels
  {other_events})
WHERE start_ns IS NOT NULL
