-- The gaps that advice is about: not before the first step, and not where the GPU may have run work that is missing.
-- uses: gaps, with_first_step
CREATE VIEW steady_gaps AS
SELECT * EXCLUDE (first_step_ns) REPLACE (
  greatest(idle_from_ns, first_step_ns) AS idle_from_ns,
  idle_from_ns + gap_ns - greatest(idle_from_ns, first_step_ns) AS gap_ns)
FROM with_first_step('gaps') WHERE idle_from_ns + gap_ns > first_step_ns AND NOT lacks_work
