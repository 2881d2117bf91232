-- answers: How much was compute, communication, copies and idle?
-- manual: #utilization
-- empty: no GPU work has a start time, as in a run with `--counters`
-- default: 60
-- glance: all
-- glance_if: overview_has_timeline
-- worst: idle_ns / greatest(1, span_ns - excluded_ns) DESC, idle_ns DESC
-- keeps: The most idle GPUs
-- timeline: rank
-- uses: gpu_totals
-- columns:
--   host              text
--   rank              id
--   device            id
--   span_ns           duration
--   idle_ns           duration
--   compute_ns        duration
--   communication_ns  duration
--   overlap_ns        duration
--   copies_ns         duration
--   excluded_ns       duration
--   name              name
--
-- Where each GPU's time went, from its first work to its last.
SELECT * EXCLUDE (start_ns)
FROM gpu_totals
LEFT JOIN (SELECT host, device, name FROM devices) USING (host, device)
ORDER BY rank, host, device
