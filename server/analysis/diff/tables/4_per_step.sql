-- uses: derived.comparison, work_names
CREATE VIEW diff_step_work AS
SELECT side, kind, key, step, if(kind = 'gpu', gpu_ns, ns) AS ns, calls
FROM derived.compared_steps JOIN diff_names USING (id) JOIN diff_sides USING (session)
LEFT JOIN (SELECT DISTINCT session, true AS uses_gpu FROM work_names WHERE is_kernel) USING (session)
WHERE has_kernels OR kind = 'copy' OR uses_gpu IS NULL;

CREATE TABLE diff_step_totals AS
SELECT side, kind AS name, step, sum(ns) AS ns, sum(calls) AS calls
FROM diff_step_work WHERE kind NOT IN ('host', 'gpu') GROUP BY side, kind, step
UNION ALL SELECT side, 'step', step, sum(duration_ns), count(*) FROM diff_steps GROUP BY side, step;

-- Each side's steps, without the slow ones that it begins with. Those are warm-up, unless they are over a fifth of it.
CREATE TABLE diff_warm_steps AS
WITH extents AS (
  SELECT side, step, count(*) AS ranks, row_number() OVER (PARTITION BY side ORDER BY step) AS place,
         count(*) OVER (PARTITION BY side) AS n
  FROM diff_steps GROUP BY side, step
), slow AS (
  SELECT side, step, true AS is_slow FROM diff_step_totals WHERE name IN ('step', 'compute')
  QUALIFY ns > 1.25 * median(ns) OVER (PARTITION BY side, name)
)
SELECT side, step, ranks FROM extents LEFT JOIN (SELECT DISTINCT * FROM slow) USING (side, step)
QUALIFY place >= min(place) FILTER (is_slow IS NULL OR n < 3 OR place > greatest(1, n // 5)) OVER (PARTITION BY side);

-- Time per step as a mean without the longest and shortest tenth, so that a stray step does not count, and
-- the standard error of its change (Yuen's test). Ranks move together, so a step is their mean.
CREATE TABLE diff_series AS
WITH sums AS (
  SELECT side, key, step, ns::DOUBLE AS ns, calls::DOUBLE AS calls FROM diff_step_work WHERE kind <> 'copy'
  -- Processes with kernels and those without may both copy.
  UNION ALL SELECT side, key, step, sum(ns), sum(calls) FROM diff_step_work WHERE kind = 'copy' GROUP BY ALL
  UNION ALL SELECT side, hash('total', name), step, ns, calls FROM diff_step_totals
), extents AS (
  SELECT *, count(*) OVER (PARTITION BY side) AS n FROM diff_warm_steps
), times AS MATERIALIZED (
  SELECT side, key, ns / ranks AS x, calls / ranks AS calls, n AS steps
  FROM sums JOIN extents USING (side, step)
), usual AS (
  SELECT key, calls, median(x) AS usual_x FROM times WHERE side = 'base' GROUP BY key, calls
  HAVING count(*) >= 2 AND usual_x > 0
), samples AS (
  SELECT *, false AS is_matched FROM times
  -- A second series sets each step against the base's steps that have as many calls. Those may
  -- still be other calls, so more of it is trimmed.
  UNION ALL
  SELECT side, key, x / usual_x, calls, NULL, true FROM times JOIN usual USING (key, calls)
), series AS (
  SELECT side, key, is_matched, coalesce(steps, count(*)) AS n, if(is_matched, 3 * n // 10, (n + 5) // 10) AS cut,
         list_sort(list(x)) AS xs, count(*) = n AND min(calls) = max(calls) AS is_steady, sum(calls) / n AS step_calls,
         count(*) / n AS presence
  FROM samples GROUP BY side, key, is_matched, steps
), trimmed AS (
  -- For the variance, those that were cut off count as the nearest that was kept.
  SELECT side, key, is_matched, n, len(middle) AS kept, is_steady, step_calls, presence, list_sum(middle) / kept AS mean,
         greatest(0, list_dot_product(middle, middle) + cut * (middle[1] ** 2 + middle[-1] ** 2)
                     - (list_sum(middle) + cut * (middle[1] + middle[-1])) ** 2 / n) / nullif(kept * (kept - 1), 0) AS variance
  -- The steps in which a name does not occur are zeros.
  FROM (SELECT *, list_concat(list_resize([]::DOUBLE[], n - len(xs), 0), xs)[cut + 1:n - cut] AS middle FROM series)
)
SELECT key, is_matched, least(a.kept, b.kept) AS kept, coalesce(a.mean, 0) AS base_step, coalesce(b.mean, 0) AS new_step,
       coalesce(a.step_calls, 0) AS base_step_calls, coalesce(b.step_calls, 0) AS new_step_calls,
       a.is_steady AND b.is_steady AS is_steady, a.presence AS base_presence,
       sqrt(a.variance + b.variance) / nullif(a.mean, 0) AS step_error,
       -- With N steps on each side, the error would be this over the root of N.
       sqrt(a.n * a.variance + b.n * b.variance) / nullif(a.mean, 0) AS step_deviation,
       coalesce((a.variance + b.variance) ** 2
                  / nullif(a.variance ** 2 / (a.kept - 1) + b.variance ** 2 / (b.kept - 1), 0), 1) AS step_freedom
FROM (FROM trimmed WHERE side = 'base') a FULL JOIN (FROM trimmed WHERE side = 'new') b USING (key, is_matched)
WHERE (SELECT step_count > 0 FROM diff_length);

CREATE VIEW diff_per_step AS
SELECT * EXCLUDE (is_matched, kept)
FROM (FROM diff_series WHERE NOT is_matched)
LEFT JOIN (SELECT key, new_step / base_step AS matched_ratio, step_error AS matched_error, step_freedom AS matched_freedom
           FROM diff_series WHERE is_matched AND kept >= 4 AND new_step > 0) USING (key)
