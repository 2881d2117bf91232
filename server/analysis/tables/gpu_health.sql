-- Each reading of a GPU's health that was taken while that GPU had work, and not in start-up or a pause.
-- The filters narrow the work. A reading counts whichever process it was stored under.
-- uses: pauses, steady_totals
CREATE TABLE gpu_health AS
WITH readings AS (
  PIVOT (SELECT host, device, time_ns, metric, value FROM main.samples
         WHERE isfinite(value) AND NOT starts_with(metric, 'allocator_'))
  ON metric IN ('sm_clock_mhz', 'sm_clock_max_mhz', 'power_watts', 'power_limit_watts', 'temperature_celsius',
                'throttled_by_power', 'throttled_by_heat', 'throttled_by_hardware', 'other_processes')
  USING max(value) GROUP BY host, device, time_ns
)
SELECT r.*
FROM (SELECT readings.*, rank, busy_ns FROM readings JOIN steady_totals USING (host, device)
      WHERE time_ns BETWEEN start_ns AND end_ns) r
ASOF LEFT JOIN pauses p
  ON p.host = r.host AND p.rank IS NOT DISTINCT FROM r.rank AND p.device = r.device AND time_ns >= p.start_ns
WHERE coalesce(time_ns >= p.end_ns, true)
