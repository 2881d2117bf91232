-- answers: What ran, and is its record complete?
-- empty: the session has been removed
-- default: 10
-- glance: all
-- uses: host_records, incomplete_notes, missing_kernel_notes, work_names
-- columns:
--   session      text
--   name         text
--   state        text
--   duration_ns  duration
--   exit_code    id        Exit
--   processes    count
--   kernels      count
--   ranges       count
--   dropped      count
--   incomplete   text
--   command      name
--
-- The session in one row. `has_counters` and `has_timeline` describe the whole session, whatever the filters. They
-- read the stored tables, which is quick, since every run waits for this.
SELECT
  session, name, state, command, duration_ns, exit_code,
  (SELECT count(*) FROM processes) AS processes,
  (SELECT coalesce(sum(records), 0) FROM work_names WHERE is_kernel) AS kernels,
  (SELECT coalesce(sum(ranges), 0) FROM host_records) AS ranges,
  (SELECT coalesce(sum(records), 0) FROM losses) AS dropped,
  EXISTS (FROM incomplete_notes) OR EXISTS (FROM missing_kernel_notes) AS incomplete,
  EXISTS (FROM stored.counters) AS has_counters,
  NOT EXISTS (FROM stored.notes WHERE code = 'counter_run') AS has_timeline
FROM sessions
