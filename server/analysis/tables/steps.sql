-- A step ends when its GPU work does, and a host that runs ahead begins none before the last has ended.
-- So the time is that of an iteration, and not of enqueueing it.
-- uses: derived.step_extents, step_marks
CREATE TABLE steps AS
WITH iterations AS (
  SELECT m.*, first_ns, last_ns, e.start_ns IS NOT NULL AS has_work
  FROM step_marks m LEFT JOIN derived.step_extents e
    ON e.session = m.session AND e.process = m.process AND e.start_ns = if(host_ns > 0, m.start_ns, NULL)
), kept AS (
  FROM iterations
  WINDOW alike AS (PARTITION BY session, process), in_window AS (PARTITION BY session, process, paused_ns ORDER BY step)
  QUALIFY (has_work OR NOT coalesce(
      -- A stub launches nothing. One of the usual length stays, since its records may have been lost.
      2 * host_ns < median(host_ns) FILTER (has_work) OVER alike
      -- torch.profiler opens one more step after the last, in which it may wait for the GPU.
      OR (label = 'ProfilerStep' AND lead(step) OVER in_window IS NULL
          AND (lag(has_work) OVER in_window OR host_ns < least(1000000, coalesce(lag(host_ns) OVER in_window, 0) / 10))), false))
    -- Guessed marks with mostly nothing between them are calls within an iteration.
    AND NOT (guessed AND NOT is_step AND avg(has_work::INT) OVER alike < 0.5)
), finished AS (
  -- Work that outlasts the next step's is in the background.
  SELECT *, greatest(start_ns + host_ns, if(last_ns > lead(last_ns IGNORE NULLS) OVER (
              PARTITION BY session, process, paused_ns ORDER BY step), NULL, last_ns)) AS end_ns
  FROM kept
)
SELECT session, process, row_number() OVER (PARTITION BY session, process ORDER BY step) - 1 AS step, name, start_ns,
       greatest(0, end_ns - greatest(start_ns, coalesce(
         max(end_ns) OVER (PARTITION BY session, process, paused_ns ORDER BY step ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING),
         if(first_ns > start_ns + host_ns, first_ns, NULL)))) AS duration_ns,
       host_ns, marker, guessed, label
FROM finished
