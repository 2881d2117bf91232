-- Host time by range. A range's time includes that of the ranges inside it.
SELECT share_of(stats.total_ns) AS share, stats.*, domain, name
FROM (SELECT domain, name, duration_stats(duration_ns) AS stats FROM ranges GROUP BY domain, name)
ORDER BY stats.total_ns DESC NULLS LAST, domain, name
