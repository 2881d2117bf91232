-- Each column of the chosen event that has a value.
UNPIVOT (
  SELECT COLUMNS(*)::VARCHAR
  FROM (SELECT * EXCLUDE (session, track, track_kind, track_place, track_lane, track_topic, drawn_ns, label,
                          category, rank)
               REPLACE (nullif(unfinished, false) AS unfinished,
                        nullif(is_communication, false) AS is_communication)
        FROM chosen_event))
ON COLUMNS(*) INTO NAME field VALUE value
