-- answers: What are each counter's mean, minimum and maximum, for each kernel?
-- manual: #counters
-- empty: no counter was recorded. `kernwire run --counters` collects them
-- needs: counters
-- uses: chosen_calls, measured_labels
-- columns:
--   metric    text
--   launches  count
--   mean      number
--   min       number
--   max       number
--   label     name    Kernel
SELECT metric, count(value) AS launches, avg(value) AS mean, min(value) AS min, max(value) AS max, label, name
FROM counters JOIN measured_labels ON name = kernel
GROUP BY ALL
ORDER BY label, name, metric
