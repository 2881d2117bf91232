CREATE TABLE diff_sums AS
SELECT kind, name, key, base_calls, new_calls, base_total, new_total, most_in_a_cell
FROM (SELECT key, max(calls) AS most_in_a_cell, sum(if(is_base, calls, 0))::BIGINT AS base_calls, sum(if(is_base, 0, calls))::BIGINT AS new_calls,
             (sum(ns) FILTER (is_base))::DOUBLE AS base_total, (sum(ns) FILTER (NOT is_base))::DOUBLE AS new_total
      FROM diff_cells GROUP BY key)
JOIN diff_names USING (key);

-- The standard error of the change in the mean call. One name covers calls of many sizes, and calls
-- near in time are alike, so single calls are no sample. Each side's are sorted by size and time and cut
-- into up to 20 blocks, and the error is how far pairs of blocks stray from the overall ratio.
CREATE TABLE diff_per_call AS
WITH sizes AS (
  -- Blocks that shared a cell would seem more alike than they are.
  SELECT key, base_calls, new_calls, least(20, least(base_calls, new_calls) // most_in_a_cell) AS block_count FROM diff_sums
  WHERE block_count >= 2
), placed AS (
  SELECT key, is_base, calls, ns, block_count, if(is_base, base_calls, new_calls) AS n,
         least(n - 1, sum(calls) OVER (PARTITION BY key, is_base ORDER BY size, start_ns, of_process ROWS UNBOUNDED PRECEDING) - calls)::BIGINT
           AS place
  FROM diff_cells JOIN sizes USING (key)
), shared AS (
  -- A cell's time is shared among the blocks that its calls are in.
  SELECT key, is_base, block, calls, ns,
         least(place + calls, ((block + 1) * n + block_count - 1) // block_count)
           - greatest(place, (block * n + block_count - 1) // block_count) AS its_calls
  FROM (SELECT *, unnest(generate_series(place * block_count // n, (place + greatest(calls, 1) - 1) * block_count // n)) AS block FROM placed)
), means AS (
  SELECT key, is_base, block, sum(if(calls = 0, ns, ns * (its_calls / calls))) / sum(its_calls) AS mean FROM shared GROUP BY ALL
), pairs AS (
  SELECT key, max(mean) FILTER (is_base) AS old, max(mean) FILTER (NOT is_base) AS now FROM means GROUP BY key, block
)
SELECT key, stddev_samp(now - ratio * old) / sqrt(count(*)) / nullif(avg(old), 0) AS call_error,
       count(*) - 1 AS call_freedom
FROM (SELECT *, sum(now) OVER (PARTITION BY key) / nullif(sum(old) OVER (PARTITION BY key), 0) AS ratio FROM pairs)
GROUP BY key
