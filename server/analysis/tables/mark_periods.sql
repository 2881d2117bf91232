-- How many marks make one iteration, where it is more than one: a GAN's two optimizers have one name. Work that merely
-- comes every few steps, such as logging, leaves most neighbours alike and so makes no period.
-- uses: early_marks
CREATE TABLE mark_periods AS
WITH compared AS (
  SELECT a.session, a.process, period, count(*) AS pairs,
         avg((a.kernels IS NOT DISTINCT FROM b.kernels)::INT) AS same_kernels,
         avg((a.own_grids IS NOT DISTINCT FROM b.own_grids)::INT) AS same_grids,
         avg((a.own_names IS NOT DISTINCT FROM b.own_names)::INT) AS same_names,
         avg((a.size / b.size BETWEEN 0.8 AND 1.25)::INT) AS same_size,
         avg((a.size / b.size NOT BETWEEN 0.67 AND 1.5)::INT) AS other_size
  FROM (FROM early_marks, range(1, 9) periods(period)) a
  JOIN early_marks b ON b.session = a.session AND b.process = a.process AND b.mark = a.mark + period
    AND b.paused_ns IS NOT DISTINCT FROM a.paused_ns
  GROUP BY ALL
)
SELECT session, process, min(c.period) AS period
FROM compared c JOIN (FROM compared WHERE period = 1) neighbours USING (session, process)
WHERE c.period > 1 AND c.pairs >= c.period
  AND ((c.same_kernels >= 0.66 AND neighbours.same_kernels <= 0.1)
    OR (c.same_size >= 0.66 AND neighbours.other_size >= 0.9)
    -- The same update, of other parameters.
    OR (c.same_grids >= 0.9 AND neighbours.same_grids <= 0.8 AND neighbours.same_names >= 0.9))
GROUP BY ALL
