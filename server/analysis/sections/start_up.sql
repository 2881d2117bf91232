-- title: Start-up
-- answers: How long did each GPU take from its first work to the first step?
-- manual: #advice
-- empty: no GPU work came before the first step, or there are no steps
-- default: 120
-- glance: all
-- glance_if: utilization_rows > 0
-- timeline: rank
-- uses: steady_totals
-- columns:
--   host         text
--   rank         id
--   device       id
--   duration_ns  duration
--   idle_ns      duration
--   share        share     Time
--
-- The time from each GPU's first work to its first step. Advice leaves it out.
SELECT host, rank, device, start_up_ns AS duration_ns, start_up_idle_ns AS idle_ns,
       start_up_ns / (start_up_ns + recorded_ns) AS share
FROM steady_totals WHERE start_up_ns > 0
ORDER BY share DESC, rank, host, device
