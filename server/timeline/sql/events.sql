-- What the timeline draws, with every column of its own table. The index (engine/timeline) gives
-- the same tracks and labels.
CREATE MACRO track_id(kind, process, place, lane, topic) AS
  concat(kind, '.', process, '.', place, '.', lane, '.', topic);

CREATE VIEW timeline_events AS
SELECT *, track_id(track_kind, process, track_place, track_lane, track_topic) AS track,
       if(unfinished, -2, coalesce(duration_ns, -1)) AS drawn_ns
FROM (
  SELECT name, * EXCLUDE (name), 'stream' AS track_kind, device AS track_place, stream AS track_lane,
         if(is_communication, 'communication', 'kernel') AS category, left(short_name, 256) AS label
  FROM kernels
  UNION ALL BY NAME
  SELECT *, 'stream' AS track_kind, device AS track_place, stream AS track_lane, 'memcpy' AS category,
         concat_ws(' ', 'Memcpy', left(direction, 256)) AS name, name AS label
  FROM memcpys
  UNION ALL BY NAME
  SELECT *, 'stream' AS track_kind, device AS track_place, stream AS track_lane, 'memset' AS category,
         'Memset' AS name, name AS label
  FROM memsets
  UNION ALL BY NAME
  SELECT *, 'sync' AS track_kind, device AS track_place, stream AS track_lane, 'sync' AS category,
         concat_ws(' ', 'Sync', left(kind, 256)) AS name, name AS label
  FROM syncs
  UNION ALL BY NAME
  SELECT *, 'api' AS track_kind, thread AS track_place, 'api' AS category, left(name, 256) AS label
  FROM api_calls
  UNION ALL BY NAME
  SELECT *, 'range' AS track_kind, thread AS track_place, if(depth > 127, 127, depth) AS track_lane,
         left(domain, 256) AS track_topic, 'range' AS category, left(name, 256) AS label
  FROM ranges
  UNION ALL BY NAME
  SELECT * RENAME (time_ns AS start_ns), 0::BIGINT AS duration_ns, 'mark' AS track_kind,
         thread AS track_place, 'mark' AS category, left(name, 256) AS label
  FROM marks)
WHERE start_ns IS NOT NULL
