-- Time by kernel name.
SELECT share_of(stats.total_ns) AS share, stats.*, label, short_name, name
FROM (SELECT name, min(short_name) AS short_name, duration_stats(duration_ns) AS stats FROM kernels GROUP BY name)
JOIN kernel_labels USING (name)
ORDER BY stats.total_ns DESC NULLS LAST, name
