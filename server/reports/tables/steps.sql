-- A step ends when its GPU work does, and a host that runs ahead begins none before the last has ended.
-- So the time is that of an iteration, and not of enqueueing it.
CREATE TABLE steps AS
WITH placed AS (
  SELECT * REPLACE (coalesce(period, 1) AS period),
         (row_number() OVER (PARTITION BY session, process, paused_ns ORDER BY step) - 1) // coalesce(period, 1) AS turn
  FROM measured_marks LEFT JOIN mark_periods USING (session, process)
), iterations AS (
  SELECT session, process, paused_ns, turn, marker, guessed, is_step, arg_min(name, step) AS name, min(label) AS label,
         min(start_ns) AS start_ns, sum(host_ns)::BIGINT AS host_ns, bool_or(has_work) AS has_work, min(first_ns) AS first_ns,
         max(last_ns) AS last_ns
  FROM placed GROUP BY ALL HAVING count(*) = min(period)
), kept AS (
  FROM iterations
  WINDOW alike AS (PARTITION BY session, process), in_window AS (PARTITION BY session, process, paused_ns ORDER BY turn)
  QUALIFY (has_work OR NOT coalesce(
      -- A stub launches nothing. One of the usual length stays, since its records may have been lost.
      2 * host_ns < median(host_ns) FILTER (has_work) OVER alike
      -- torch.profiler opens one more step after the last, in which it may wait for the GPU.
      OR (label = 'ProfilerStep' AND lead(turn) OVER in_window IS NULL
          AND (lag(has_work) OVER in_window OR host_ns < least(1000000, coalesce(lag(host_ns) OVER in_window, 0) / 10))), false))
    -- Guessed marks with mostly nothing between them are calls within an iteration.
    AND NOT (guessed AND NOT is_step AND avg(has_work::INT) OVER alike < 0.5)
), finished AS (
  -- Work that outlasts the next step's is in the background.
  SELECT *, greatest(start_ns + host_ns, if(last_ns > lead(last_ns IGNORE NULLS) OVER (
              PARTITION BY session, process, paused_ns ORDER BY turn), NULL, last_ns)) AS end_ns
  FROM kept
)
SELECT session, process, row_number() OVER (PARTITION BY session, process ORDER BY start_ns, turn) - 1 AS step, name, start_ns,
       greatest(0, end_ns - greatest(start_ns, coalesce(
         max(end_ns) OVER (PARTITION BY session, process, paused_ns ORDER BY turn ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING),
         if(first_ns > start_ns + host_ns, first_ns, NULL)))) AS duration_ns,
       host_ns, marker, guessed, label
FROM finished
