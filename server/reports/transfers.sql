-- Copies by direction and kind of memory, and memsets.
WITH transfers AS (
  SELECT direction, source_kind, destination_kind, bytes, duration_ns FROM memcpys
  UNION ALL
  SELECT 'memset', NULL, NULL, bytes, duration_ns FROM memsets
), grouped AS (
  SELECT direction, source_kind, destination_kind, sum(bytes) AS bytes, duration_stats(duration_ns) AS stats
  FROM transfers
  GROUP BY direction, source_kind, destination_kind
)
SELECT share_of(stats.total_ns) AS share, stats.*, bytes, direction, source_kind, destination_kind
FROM grouped
ORDER BY stats.total_ns DESC NULLS LAST, direction, source_kind, destination_kind
