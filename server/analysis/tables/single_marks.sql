-- The stretches of host time that each process's marker gives. An iteration may have several.
-- `paused_ns` is the next pause, and so the same for all marks of one window.
-- uses: marker_ranges, marker_roles, sampled_processes, step_names, window_gaps
CREATE TABLE single_marks AS
WITH spaced AS (
  SELECT *, start_ns - lag(end_ns) OVER (PARTITION BY session, process ORDER BY start_ns) AS gap_ns,
         NOT is_step AND getvariable('step') IS NULL AS may_repeat
  FROM marker_ranges JOIN marker_roles USING (session, process)
), marks AS (
  SELECT session, process, name, label, 'range' AS marker, start_ns, end_ns, is_step, guessed, may_repeat
  FROM spaced
  -- Optimizers that step one right after another end the same iteration.
  QUALIFY NOT (is_optimizer AND may_repeat AND coalesce(2 * gap_ns < end_ns - start_ns
                 AND 10 * gap_ns < quantile_disc(gap_ns, 0.9) OVER (PARTITION BY session, process), false))
  UNION ALL
  SELECT session, process, short_name, short_name, 'kernel', start_ns, start_ns, false, false, false
  FROM main.kernels
  WHERE getvariable('step') IS NOT NULL AND start_ns IS NOT NULL AND name IN (SELECT name FROM step_names WHERE marker = 'kernel')
  QUALIFY device IS NOT DISTINCT FROM min(device) OVER (PARTITION BY session, process)
), timed AS (
  SELECT *, if(is_step, end_ns, lead(start_ns) OVER (PARTITION BY session, process ORDER BY start_ns)) - start_ns AS host_ns
  FROM marks ANTI JOIN sampled_processes USING (session, process)
)
SELECT t.session, t.process, row_number() OVER (PARTITION BY t.session, t.process ORDER BY start_ns) - 1 AS mark, name, label,
       start_ns, host_ns, end_ns AS mark_end_ns, marker, guessed, is_step, may_repeat, paused_ns
FROM timed t ASOF LEFT JOIN window_gaps g ON g.session = t.session AND g.process = t.process AND start_ns < paused_ns
-- A range that closes its window may end a little after it.
WHERE host_ns IS NOT NULL AND coalesce(start_ns + host_ns <= if(is_step, resumed_ns, paused_ns), true)
