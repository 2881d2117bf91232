-- The first marks of each process whose iterations may have several, with what was launched until the next mark.
-- Sums of hashes stand for those kernels, and for the grids of the ones that the marker range itself launched.
-- As constants, the bounds let DuckDB skip the files beyond them.
-- uses: single_marks
SET VARIABLE early_until_ns = (SELECT max(start_ns + host_ns) FROM single_marks WHERE may_repeat AND mark < 48);
CREATE TABLE early_launches AS
WITH early AS MATERIALIZED (
  FROM single_marks WHERE may_repeat AND mark < 48
), calls AS (
  SELECT session, process, correlation, start_ns
  FROM main.api_calls JOIN (SELECT session, process, max(start_ns + host_ns) AS until_ns FROM early GROUP BY ALL) USING (session, process)
  WHERE start_ns < until_ns AND start_ns < getvariable('early_until_ns')
)
SELECT DISTINCT c.session, c.process, correlation, mark, c.start_ns < mark_end_ns AS is_own
FROM calls c ASOF JOIN early e ON e.session = c.session AND e.process = c.process AND c.start_ns >= e.start_ns
WHERE c.start_ns < e.start_ns + host_ns;

SET VARIABLE last_early_correlation = (SELECT max(correlation) FROM early_launches);
CREATE TABLE early_marks AS
WITH launched AS (
  SELECT session, process, mark, sum(duration_ns) AS work_ns, sum(hash(short_name)) AS kernels,
         sum(hash(short_name, grid_x, grid_y, grid_z)) FILTER (is_own) AS own_grids,
         bit_xor(DISTINCT hash(short_name)) FILTER (is_own) AS own_names
  FROM main.kernels JOIN early_launches USING (session, process, correlation)
  WHERE correlation <= getvariable('last_early_correlation') GROUP BY ALL
)
SELECT *, if(count(work_ns) OVER (PARTITION BY session, process) > 0, coalesce(work_ns, 0), host_ns) + 1 AS size
FROM (FROM single_marks WHERE may_repeat AND mark < 48) LEFT JOIN launched USING (session, process, mark)
