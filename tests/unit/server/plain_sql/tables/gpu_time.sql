-- uses: sweep, time_past
CREATE TABLE gpu_time AS
WITH unions AS (
  SELECT *, time_past(start_ns, end_ns, max(if(kind <> 'pause', end_ns, NULL)) OVER on_device) AS added_ns,
         time_past(start_ns, end_ns, max(end_ns) OVER of_kind) AS kind_ns
  FROM sweep
  WINDOW on_device AS (PARTITION BY host, device ORDER BY start_ns, end_ns DESC ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING),
         of_kind AS (PARTITION BY host, rank, device, kind ORDER BY start_ns, end_ns DESC ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
)
SELECT host, rank, device, min(start_ns) FILTER (kind <> 'pause') AS start_ns, max(end_ns) FILTER (kind <> 'pause') AS end_ns,
       sum(gap_ns)::BIGINT AS idle_ns, sum(busy_ns)::BIGINT AS busy_ns, sum(kernels_ns)::BIGINT AS kernels_ns,
       sum(if(kind = 'compute', kind_ns, 0))::BIGINT AS compute_ns, sum(if(kind = 'communication', kind_ns, 0))::BIGINT AS communication_ns,
       sum(if(kind <> 'pause', added_ns, 0))::BIGINT AS added_to_device_ns
FROM unions GROUP BY ALL HAVING bool_or(kind <> 'pause')
