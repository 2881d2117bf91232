-- One kernel's durations, in up to 40 buckets that grow by a constant factor.
WITH durations AS MATERIALIZED (
  SELECT duration_ns, count(*) AS count FROM kernels
  WHERE name = {name} AND {window} GROUP BY duration_ns
), extremes AS (
  SELECT min(duration_ns) AS shortest, max(duration_ns) + 1 AS past FROM durations
), edges AS (
  SELECT DISTINCT CASE step WHEN 0 THEN shortest WHEN 40 THEN past
    ELSE least(past, greatest(shortest, round(greatest(shortest, 1) * pow(past / greatest(shortest, 1), step / 40))::BIGINT))
    END AS from_ns
  FROM extremes, range(41) numbers(step)
), buckets AS (
  SELECT from_ns, lead(from_ns) OVER (ORDER BY from_ns) AS until_ns FROM edges)
SELECT from_ns, until_ns, sum(count)::BIGINT AS count
FROM durations JOIN buckets ON duration_ns >= from_ns AND duration_ns < until_ns
GROUP BY ALL ORDER BY from_ns
