-- Where each GPU's time went after its start-up. Pauses and work that the filters left out are in neither
-- `recorded_ns` nor `start_up_ns`.
-- uses: derived.start_up_sums, gpu_time, with_first_step
CREATE TABLE steady_totals AS
WITH start_ups AS (
  SELECT host, rank, device, sum(COLUMNS(['idle_ns', 'busy_ns', 'kernels_ns', 'compute_ns', 'communication_ns']))
  FROM derived.start_up_sums GROUP BY ALL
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
