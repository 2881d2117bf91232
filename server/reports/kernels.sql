-- Time by kernel name.
SELECT share_of(stats.total_ns) AS share, stats.*, labelled(name, short_name) AS label, short_name, name
FROM (SELECT name_id, duration_stats(duration_ns) AS stats FROM kernel_durations GROUP BY name_id)
JOIN numbered_names USING (name_id)
ORDER BY stats.total_ns DESC NULLS LAST, name
