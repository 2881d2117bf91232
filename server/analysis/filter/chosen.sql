-- The filters, as engine/derive/filter.cc reads them. A row of NULLs says that there is a filter of its kind.
-- uses: autograd_threads, derived.census, is_chosen, range_names
SELECT 'window', getvariable('from_ns')::BIGINT, getvariable('until_ns')::BIGINT - 1, NULL::VARCHAR
WHERE coalesce(getvariable('from_ns'), getvariable('until_ns')) IS NOT NULL
UNION ALL
SELECT 'processes', process, NULL, NULL FROM (FROM narrowed.chosen_processes UNION ALL SELECT NULL)
WHERE getvariable('ranks') IS NOT NULL OR limits_work()
UNION ALL
SELECT 'devices', unnest(getvariable('devices')::BIGINT[]), NULL, NULL
UNION ALL
SELECT 'kernels', NULL, NULL, name FROM (SELECT name FROM derived.work_names WHERE named_kernel(name) UNION SELECT NULL)
WHERE getvariable('kernel') IS NOT NULL
UNION ALL
SELECT 'ranges', NULL, NULL, name FROM range_names
UNION ALL
SELECT 'inside', min(start_ns), max(end_ns), NULL FROM narrowed.inside WHERE start_ns IS NOT NULL GROUP BY start_ns >> 26
UNION ALL
SELECT 'autograd', process, thread, NULL FROM autograd_threads
