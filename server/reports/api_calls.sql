-- Host time by CUDA call. A driver call inside a runtime call counts under both names.
SELECT share_of(stats.total_ns) AS share, stats.*, name
FROM (SELECT name, duration_stats(duration_ns) AS stats FROM api_calls GROUP BY name)
ORDER BY stats.total_ns DESC NULLS LAST, name
