-- Each process's iterations, as the host marks them. The variable `step` names the range or kernel that marks them.
CREATE TABLE step_marks AS
WITH named AS NOT MATERIALIZED (
  SELECT session, process, thread, kind, name, label, start_ns, duration_ns
  FROM main.ranges JOIN range_labels USING (name)
  WHERE duration_ns IS NOT NULL
), candidates AS (
  SELECT session, process, thread, label, count(*) AS instances, sum(duration_ns) AS total_ns,
         min(start_ns) AS first_ns, max(start_ns + duration_ns) AS last_ns,
         2 * total_ns >= last_ns - first_ns AS fills_step,
    CASE
      WHEN getvariable('step') IS NOT NULL THEN if(bool_or(getvariable('step') IN (name, label)), 0, NULL)
      WHEN label = 'ProfilerStep' THEN 0
      WHEN regexp_full_match(label, '(?i)(train(ing)?[ _]?)?(step|iter|iteration)') THEN 1
      WHEN label LIKE 'Optimizer.step#%' AND instances >= 2 THEN 2
      WHEN instances >= 3 AND fills_step AND bool_and(kind IN ('nvtx', 'annotation'))
        AND label NOT ILIKE 'nccl%' THEN 3
    END AS preference
  FROM named
  GROUP BY session, process, thread, label
), best AS MATERIALIZED (
  FROM candidates WHERE preference IS NOT NULL
  QUALIFY row_number() OVER (PARTITION BY session, process ORDER BY preference, total_ns DESC, label, thread) = 1
), doubtful AS (
  -- A guess must be the main loop, and no warm-up or operator that happens to repeat.
  SELECT session, process FROM best JOIN (SELECT session, process, start_ns FROM main.api_calls WHERE name LIKE '%Launch%')
    USING (session, process)
  WHERE preference = 3
  GROUP BY ALL HAVING 2 * count(*) FILTER (start_ns BETWEEN first_ns AND last_ns) < count(*)
), markers AS (
  FROM best ANTI JOIN doubtful USING (session, process)
), marks AS (
  SELECT n.session, n.process, name, 'range' AS marker, start_ns, duration_ns, fills_step, preference = 3 AS guessed
  FROM named n JOIN markers m
    ON (n.session, n.process, n.thread, n.label) IS NOT DISTINCT FROM (m.session, m.process, m.thread, m.label)
  -- One inside another of its name is no new step.
  QUALIFY coalesce(start_ns >= max(start_ns + duration_ns) OVER (
    PARTITION BY n.session, n.process ORDER BY start_ns, duration_ns DESC
    ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING), true)
  UNION ALL
  SELECT session, process, short_name, 'kernel', start_ns, duration_ns, false, false
  FROM main.kernels
  WHERE NOT EXISTS (FROM markers) AND start_ns IS NOT NULL AND contains(name, getvariable('step'))
  QUALIFY device IS NOT DISTINCT FROM min(device) OVER (PARTITION BY session, process)
    AND (short_name = getvariable('step') OR NOT bool_or(short_name = getvariable('step')) OVER ())
)
SELECT session, process, row_number() OVER in_order - 1 AS step, name, start_ns,
       if(fills_step, duration_ns, lead(start_ns) OVER in_order - start_ns) AS host_ns, marker, guessed
FROM marks ANTI JOIN sampled_processes USING (session, process)
WINDOW in_order AS (PARTITION BY session, process ORDER BY start_ns)
QUALIFY fills_step OR lead(start_ns) OVER in_order IS NOT NULL
