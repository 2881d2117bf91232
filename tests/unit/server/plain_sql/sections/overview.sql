-- uses: incomplete_notes, missing_kernel_notes
SELECT
  session, name, state, command, duration_ns, exit_code,
  (SELECT count(*) FROM processes) AS processes,
  (SELECT count(*) FROM kernels) AS kernels,
  (SELECT count(*) FROM ranges) AS ranges,
  (SELECT coalesce(sum(records), 0) FROM losses) AS dropped,
  EXISTS (FROM incomplete_notes) OR EXISTS (FROM missing_kernel_notes) AS incomplete,
  EXISTS (FROM stored.counters) AS has_counters,
  NOT EXISTS (FROM stored.notes WHERE code = 'counter_run') AS has_timeline
FROM sessions
