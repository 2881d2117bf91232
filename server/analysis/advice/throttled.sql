-- A GPU that held its clock down while it had work. At best, work speeds up with the clock.
-- uses: counted, gpu_health
WITH marked AS (
  SELECT *, greatest(throttled_by_power, throttled_by_heat, throttled_by_hardware) > 0 AS is_slowed
  FROM gpu_health WHERE sm_clock_max_mhz > 0 AND sm_clock_mhz > 0
), totals AS (
  SELECT rank, device, count(*) AS readings, count(*) FILTER (is_slowed) AS slowed,
         busy_ns * avg(if(is_slowed, greatest(0, 1 - sm_clock_mhz / sm_clock_max_mhz), 0)) AS saving_ns,
         arg_min(time_ns, sm_clock_mhz) FILTER (is_slowed) AS start_ns,
         avg(sm_clock_mhz) FILTER (is_slowed) AS clock, max(sm_clock_max_mhz) AS top_clock,
         max(power_limit_watts) AS watts, max(temperature_celsius) AS celsius,
         CASE greatest(sum(throttled_by_heat), sum(throttled_by_hardware), sum(throttled_by_power))
           WHEN sum(throttled_by_heat) THEN 'heat' WHEN sum(throttled_by_hardware) THEN 'hardware' ELSE 'power' END AS cause
  FROM marked GROUP BY host, rank, device, busy_ns
)
SELECT rank, saving_ns, start_ns,
  format('GPU {} was throttled in {:,} of {}, by {}. Its SMs then ran at {:.0f} MHz, out of a maximum of {:.0f}.',
         device, slowed, counted(readings, 'reading', 'readings'),
         CASE cause WHEN 'heat' THEN concat('heat', format(' (up to {:.0f} °C)', celsius))
                    WHEN 'power' THEN concat('its power limit', format(' of {:.0f} W', watts))
                    ELSE 'a hardware slowdown' END, clock, top_clock) AS evidence,
  CASE cause
    WHEN 'heat' THEN 'Check its cooling and airflow, or use another GPU.'
    WHEN 'power' THEN 'Raise the limit if nvidia-smi -q -d POWER shows room. At the highest limit this is usual under '
                      'dense matrix work; lock the clocks (nvidia-smi -lgc) to compare runs.'
    ELSE 'Have its power supply, cables and cooling checked. nvidia-smi -q -d PERFORMANCE names the reason.' END AS fix
FROM totals WHERE slowed > 0
