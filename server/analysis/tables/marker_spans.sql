-- How much of each process's time its marker ranges fill. `is_in_doubt` says that only its launches can tell what they are.
-- uses: marker_ranges, with_fill
CREATE TABLE marker_spans AS
WITH totals AS (
  SELECT session, process, guessed, is_whole, is_optimizer, count(*) AS instances, sum(end_ns - start_ns) AS total_ns,
         min(start_ns) AS first_ns, max(end_ns) AS last_ns
  FROM marker_ranges GROUP BY ALL
)
SELECT *, NOT is_whole AND (guessed OR is_optimizer = fills) AS is_in_doubt FROM with_fill('totals')
