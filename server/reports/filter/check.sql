-- A filter that names what the session lacks is an error, never an empty report.
CREATE MACRO nearest(typed, names) AS coalesce(
  ' The nearest are: ' || array_to_string(list_transform(list_sort(list_transform(
    list_distinct(names), n -> (-jaro_winkler_similarity(lower(n), lower(typed)), left(n, 80))))[:5],
    pair -> pair[2]), ', ') || '.', ' The session has none.');

SELECT error(message) FROM (
  SELECT format('no range is named ''{}''.', getvariable('range')::VARCHAR) || nearest(getvariable('range')::VARCHAR, list(label))
  FROM range_labels
  HAVING getvariable('range') IS NOT NULL AND count(*) FILTER (getvariable('range') IN (name, label)) = 0
  UNION ALL
  SELECT format('no kernel''s name matches ''{}''.', getvariable('kernel')::VARCHAR) || nearest(getvariable('kernel')::VARCHAR, list(short_name))
  FROM (SELECT name, short_name FROM main.kernels WHERE getvariable('kernel') IS NOT NULL
        UNION SELECT name, short_name FROM measured_names WHERE getvariable('kernel') IS NOT NULL)
  HAVING getvariable('kernel') IS NOT NULL AND count(*) FILTER (named_kernel(name)) = 0
  UNION ALL
  SELECT format('no range or kernel is named ''{}''.', getvariable('step')::VARCHAR) || nearest(getvariable('step')::VARCHAR, list(label))
  FROM (SELECT name, label, getvariable('step') IN (name, label) AS fits FROM range_labels
        UNION ALL SELECT DISTINCT name, short_name, contains(name, getvariable('step'))
        FROM main.kernels WHERE getvariable('step') IS NOT NULL)
  HAVING getvariable('step') IS NOT NULL AND count(*) FILTER (fits) = 0
  UNION ALL
  SELECT '--from is after the session''s end. It counts from the session''s start, and the session lasted '
         || time_text(duration_ns) || '.'
  FROM main.sessions WHERE getvariable('from_ns') > duration_ns
    AND NOT EXISTS (FROM main.kernels WHERE start_ns >= getvariable('from_ns'))
  UNION ALL
  SELECT 'the session has none of those ranks. ' ||
         coalesce('Its ranks are from ' || min(rank) || ' to ' || max(rank) || '.', 'Its processes have no rank.')
  FROM main.processes HAVING getvariable('ranks') IS NOT NULL AND count(*) FILTER (in_ranks(rank)) = 0
  UNION ALL
  SELECT 'the session has no work on those GPUs. ' ||
         coalesce('It used ' || string_agg(device, ', ' ORDER BY device) || '.', 'It used none.')
  FROM (SELECT device FROM main.kernels UNION SELECT device FROM main.memcpys UNION SELECT device FROM main.memsets)
  WHERE getvariable('devices') IS NOT NULL
  HAVING getvariable('devices') IS NOT NULL AND count(*) FILTER (on_device(device)) = 0
) AS faults(message)
