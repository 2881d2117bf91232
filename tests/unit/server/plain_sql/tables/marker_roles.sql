-- Whether each marker range is a step (`is_step`), or a step lasts from one to the next. A process whose guess does
-- not hold has no row.
-- uses: first_calls, marker_ranges, with_fill
CREATE TABLE marker_roles AS
WITH totals AS (
  SELECT session, process, guessed, is_whole, is_optimizer, count(*) AS instances, sum(end_ns - start_ns) AS total_ns,
         min(start_ns) AS first_ns, max(end_ns) AS last_ns
  FROM marker_ranges GROUP BY ALL
), spans AS MATERIALIZED (
  FROM with_fill('totals')
), launches AS (
  SELECT session, process, start_ns, first_ns, last_ns
  FROM (SELECT session, process, start_ns FROM main.api_calls WHERE name LIKE '%Launch%'
        UNION ALL SELECT session, process, start_ns FROM main.kernels ANTI JOIN first_calls USING (session, process))
  JOIN (FROM spans WHERE NOT is_whole AND (guessed OR is_optimizer = fills)) USING (session, process)
  -- A sample tells as much, and the join below sorts it in memory.
  WHERE hash(start_ns) % (SELECT (count(*) // 500000 + 1)::UBIGINT FROM stored.kernels) = 0
), placed AS (
  SELECT l.session, l.process, count(*) AS everywhere, count(*) FILTER (l.start_ns BETWEEN first_ns AND last_ns) AS among,
         count(*) FILTER (l.start_ns < end_ns) >= 0.75 * nullif(among, 0) AS holds_launches
  FROM launches l ASOF LEFT JOIN marker_ranges r ON r.session = l.session AND r.process = l.process AND l.start_ns >= r.start_ns
  GROUP BY l.session, l.process
)
SELECT session, process, CASE
    WHEN is_whole THEN true
    WHEN is_optimizer THEN fills AND coalesce(holds_launches, true)
    WHEN guessed THEN coalesce(holds_launches, true)
    -- With no launches to go by, only a range that is too short to hold anything is a mere mark.
    ELSE fills OR coalesce(holds_launches, total_ns >= 50000 * instances)
  END AS is_step
FROM spans LEFT JOIN placed USING (session, process)
-- A guess must be the main loop, and no warm-up that happens to repeat.
WHERE NOT guessed OR (instances >= 3 AND coalesce(2 * among >= everywhere, true) AND (fills OR holds_launches))
