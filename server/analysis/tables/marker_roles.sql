-- Whether each marker range is a step (`is_step`), or a step lasts from one to the next. A process whose guess does
-- not hold has no row.
-- uses: derived.launch_samples, marker_ranges, marker_spans
CREATE TABLE marker_roles AS
WITH launches AS (
  SELECT session, process, start_ns, first_ns, last_ns FROM derived.launch_samples JOIN marker_spans USING (session, process)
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
FROM marker_spans LEFT JOIN placed USING (session, process)
-- A guess must be the main loop, and no warm-up that happens to repeat.
WHERE NOT guessed OR (instances >= 3 AND coalesce(2 * among >= everywhere, true) AND (fills OR holds_launches))
