-- How many collectives each GPU began, its last, and the first that it never finished. They are counted and
-- not sorted, since a job may hang after millions.
-- uses: all_work
CREATE TABLE rank_reach AS
WITH begun AS NOT MATERIALIZED (
  SELECT host, rank, device, process, stream, start_ns, short_name, unfinished,
         coalesce(correlation, 1::BIGINT << 62) * (1::HUGEINT << 64) + coalesce(start_ns, 1::BIGINT << 62) AS place
  FROM all_work WHERE kind = 'communication'
), ends AS MATERIALIZED (
  SELECT host, rank, device, count(*) AS reached, max(place) AS last_place,
         min(place) FILTER (unfinished) AS stuck_place
  FROM begun GROUP BY ALL
), compared AS NOT MATERIALIZED (
  SELECT b.*, reached, last_place, stuck_place
  FROM begun b JOIN ends e ON (b.host, b.rank, b.device) IS NOT DISTINCT FROM (e.host, e.rank, e.device)
), counted AS MATERIALIZED (
  SELECT host, rank, device, reached, place = last_place AS is_last, unfinished AND place = stuck_place AS is_stuck,
         place < stuck_place AS is_before, count(*) AS kernels,
         any_value({'process': process, 'stream': stream, 'start_ns': start_ns, 'name': short_name}) AS kernel
  FROM compared GROUP BY ALL
)
SELECT k.host, k.rank, k.device, reached,
       if(bool_or(is_stuck), 1 + coalesce(sum(kernels) FILTER (is_before), 0), NULL)::BIGINT AS stuck_at,
       min(coalesce(operation, kernel.name)) FILTER (is_stuck) AS stuck_in,
       min(coalesce(operation, kernel.name) || coalesce(' #' || sequence, '') || coalesce(' of group ' || group_name, ''))
         FILTER (is_last) AS last_collective
FROM counted k
LEFT JOIN main.collectives c ON c.process = if(is_last OR is_stuck, kernel.process, NULL)
  AND c.stream = kernel.stream AND c.start_ns = kernel.start_ns
GROUP BY k.host, k.rank, k.device, reached
