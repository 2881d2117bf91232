-- A filter that names what the session lacks is an error, never an empty report.
-- uses: derived.census, is_chosen, measured_names, nearest_names, range_labels, range_names, time_text
SELECT error(message) FROM (
  SELECT format('no range is named ''{}''.', getvariable('range')::VARCHAR) || nearest_names(getvariable('range')::VARCHAR, list(label))
  FROM range_labels
  HAVING getvariable('range') IS NOT NULL AND NOT EXISTS (FROM range_names)
  UNION ALL
  SELECT format('no kernel''s name matches ''{}''.', getvariable('kernel')::VARCHAR) || nearest_names(getvariable('kernel')::VARCHAR, list(short_name))
  FROM (SELECT name, short_name FROM derived.work_names WHERE is_kernel AND getvariable('kernel') IS NOT NULL
        UNION SELECT name, short_name FROM measured_names WHERE getvariable('kernel') IS NOT NULL)
  HAVING getvariable('kernel') IS NOT NULL AND count(*) FILTER (named_kernel(name)) = 0
  UNION ALL
  SELECT '--from is after the session''s end. It counts from the session''s start, and the session lasted '
         || time_text(duration_ns) || '.'
  FROM main.sessions WHERE getvariable('from_ns') > duration_ns
    AND NOT EXISTS (FROM derived.record_bounds WHERE table_number = 0 AND last_start_ns >= getvariable('from_ns'))
  UNION ALL
  SELECT 'the session has none of those ranks. ' ||
         coalesce('Its ranks are from ' || min(rank) || ' to ' || max(rank) || '.', 'Its processes have no rank.')
  FROM main.processes HAVING getvariable('ranks') IS NOT NULL AND count(*) FILTER (in_ranks(rank)) = 0
  UNION ALL
  SELECT 'the session has no work on those GPUs. ' ||
         coalesce('It used ' || string_agg(device, ', ' ORDER BY device) || '.', 'It used none.')
  FROM (SELECT DISTINCT device FROM derived.lane_extents)
  WHERE getvariable('devices') IS NOT NULL
  HAVING getvariable('devices') IS NOT NULL AND count(*) FILTER (on_device(device)) = 0
) AS faults(message)
