-- uses: labelled, without_overlaps
SELECT share_of(stats.total_ns) AS share, stats.*, labelled(name, short_name) AS label, short_name, name, overlapped_ns
FROM (SELECT name, min(short_name) AS short_name, duration_stats(counted_ns) AS stats,
             coalesce(sum(duration_ns - counted_ns), 0) AS overlapped_ns
      FROM without_overlaps('kernels') GROUP BY name)
