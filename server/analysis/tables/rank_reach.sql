-- How many collectives each GPU began, its last, and the first that it never finished. They are counted and
-- not sorted, since a job may hang after millions.
-- uses: derived.communication_kernels
CREATE TABLE rank_reach AS
WITH begun AS NOT MATERIALIZED (
  SELECT host, rank, device, operation, sequence, group_name, unfinished, coalesce(correlation, 1::BIGINT << 62) AS launch,
         launch * (1::HUGEINT << 64) + coalesce(start_ns, 1::BIGINT << 62) AS place
  FROM derived.communication_kernels
), ends AS MATERIALIZED (
  SELECT host, rank, device, count(*) AS reached, max(launch) AS launch FROM begun GROUP BY ALL
), lasts AS (
  SELECT e.host, e.rank, e.device, reached,
         first(operation || coalesce(' #' || sequence, '') || coalesce(' of group ' || group_name, '')
               ORDER BY place DESC, operation) AS last_collective
  FROM begun b JOIN ends e ON b.launch = e.launch AND (b.host, b.rank, b.device) IS NOT DISTINCT FROM (e.host, e.rank, e.device)
  GROUP BY e.host, e.rank, e.device, reached
), stuck AS MATERIALIZED (
  SELECT host, rank, device, min(place) AS stuck_place, first(operation ORDER BY place, operation) AS stuck_in
  FROM begun WHERE unfinished GROUP BY host, rank, device
), counted AS (
  SELECT s.host, s.rank, s.device, stuck_in, 1 + count(*) FILTER (place < stuck_place) AS stuck_at
  FROM begun b JOIN stuck s ON (b.host, b.rank, b.device) IS NOT DISTINCT FROM (s.host, s.rank, s.device)
  GROUP BY s.host, s.rank, s.device, stuck_in
)
SELECT l.host, l.rank, l.device, reached, stuck_at, stuck_in, last_collective
FROM lasts l LEFT JOIN counted c ON (l.host, l.rank, l.device) IS NOT DISTINCT FROM (c.host, c.rank, c.device)
