-- Where each GPU's time went after its start-up. Pauses and work that the filters left out are in neither
-- `recorded_ns` nor `start_up_ns`.
-- uses: gpu_time, time_past, timeline, with_first_step
CREATE TABLE steady_totals AS
WITH early AS (
  SELECT *, max(if(kind = 'compute', end_ns, NULL)) OVER earlier AS compute_to,
         max(if(kind = 'communication', end_ns, NULL)) OVER earlier AS communication_to
  FROM with_first_step('timeline') WHERE start_ns - gap_ns < first_step_ns
  WINDOW earlier AS (PARTITION BY host, rank, device ORDER BY start_ns, end_ns DESC
                     ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
), start_ups AS (
  SELECT host, rank, device, sum(gap_ns - greatest(0, start_ns - first_step_ns)) AS idle_ns,
         sum(busy_ns) FILTER (start_ns < first_step_ns) AS busy_ns,
         sum(kernels_ns) FILTER (start_ns < first_step_ns) AS kernels_ns,
         sum(time_past(start_ns, end_ns, compute_to)) FILTER (start_ns < first_step_ns AND kind = 'compute') AS compute_ns,
         sum(time_past(start_ns, end_ns, communication_to)) FILTER (start_ns < first_step_ns AND kind = 'communication')
           AS communication_ns
  FROM early GROUP BY ALL
)
SELECT t.host, t.rank, t.device, greatest(t.start_ns, first_step_ns) AS start_ns, t.end_ns,
       coalesce(s.idle_ns, 0)::BIGINT AS start_up_idle_ns, start_up_idle_ns + coalesce(s.busy_ns, 0)::BIGINT AS start_up_ns,
       t.busy_ns + t.idle_ns - start_up_ns AS recorded_ns,
       (t.busy_ns - coalesce(s.busy_ns, 0))::BIGINT AS busy_ns,
       (t.kernels_ns - coalesce(s.kernels_ns, 0))::BIGINT AS kernels_ns,
       (t.compute_ns - coalesce(s.compute_ns, 0))::BIGINT AS compute_ns,
       (t.communication_ns - coalesce(s.communication_ns, 0))::BIGINT AS communication_ns
FROM with_first_step('gpu_time') t
LEFT JOIN start_ups s ON (s.host, s.rank, s.device) IS NOT DISTINCT FROM (t.host, t.rank, t.device)
