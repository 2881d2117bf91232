CREATE TABLE diff_sums AS
SELECT kind, name, hash(kind, name) AS key,
       count(*) FILTER (side = 'base') AS base_calls, count(*) FILTER (side = 'new') AS new_calls,
       sum(duration_ns::DOUBLE) FILTER (side = 'base') AS base_total,
       sum(duration_ns::DOUBLE) FILTER (side = 'new') AS new_total
FROM diff_calls GROUP BY kind, name;

-- The standard error of the change in the mean call. One name covers calls of many sizes, and calls
-- near in time are alike, so single calls are no sample. Each side's are sorted by size and time and cut
-- into up to 20 blocks, and the error is how far pairs of blocks stray from the overall ratio.
CREATE TABLE diff_per_call AS
WITH sizes AS (
  SELECT key, base_calls, new_calls, least(20, base_calls, new_calls) AS block_count FROM diff_sums
  WHERE block_count >= 2
), numbered AS (
  SELECT key, side, duration_ns,
         (row_number() OVER (PARTITION BY key, side ORDER BY size, start_ns, process) - 1) * block_count
           // if(side = 'base', base_calls, new_calls) AS block
  FROM (SELECT *, hash(kind, name) AS key FROM diff_calls) JOIN sizes USING (key)
), pairs AS (
  SELECT key, avg(duration_ns) FILTER (side = 'base') AS old, avg(duration_ns) FILTER (side = 'new') AS now
  FROM numbered GROUP BY key, block
)
SELECT key, stddev_samp(now - ratio * old) / sqrt(count(*)) / nullif(avg(old), 0) AS call_error,
       count(*) - 1 AS call_freedom
FROM (SELECT *, sum(now) OVER (PARTITION BY key) / nullif(sum(old) OVER (PARTITION BY key), 0) AS ratio FROM pairs)
GROUP BY key
