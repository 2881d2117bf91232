-- Each column of the chosen event that has a value, and of its row in `collectives`.
UNPIVOT (
  SELECT COLUMNS(*)::VARCHAR
  FROM (SELECT e.* EXCLUDE (session, track, track_kind, track_place, track_lane, track_topic, drawn_ns, label, category)
                   REPLACE (coalesce(e.bytes, c.bytes) AS bytes),
               c.* EXCLUDE (session, process, host, rank, device, stream, correlation, start_ns, duration_ns, bytes)
        FROM chosen_event e
        LEFT JOIN collectives c
          ON category = 'communication' AND (c.process, c.stream, c.start_ns) = (e.process, e.stream, e.start_ns)
        LIMIT 1))
ON COLUMNS(*) INTO NAME field VALUE value
