-- uses: step_work
CREATE TABLE diff_step_work AS
SELECT side, diff_kind(kind) AS kind, name, step, sum(counted_ns) AS ns, count(*) AS calls
FROM step_work JOIN diff_sides USING (session) WHERE counted_ns IS NOT NULL AND NOT is_repeat GROUP BY ALL;

CREATE TABLE diff_step_totals AS
SELECT side, kind AS name, step, sum(ns) AS ns, sum(calls) AS calls FROM diff_step_work GROUP BY side, kind, step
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
  FROM diff_step_work
  UNION ALL SELECT side, 'total', name, step, ns, calls FROM diff_step_totals
  UNION ALL SELECT side, kind, name, step, sum(duration_ns), count(*) FROM diff_range_calls GROUP BY ALL
), extents AS (
  SELECT *, count(*) OVER (PARTITION BY side) AS n FROM diff_warm_steps
), times AS MATERIALIZED (
  SELECT side, hash(kind, name) AS key, ns / ranks AS x, calls / ranks AS calls, n
  FROM sums JOIN extents USING (side, step)
), usual AS (
  SELECT key, calls, median(x) AS usual_x FROM times WHERE side = 'base' GROUP BY key, calls
  HAVING count(*) >= 2 AND usual_x > 0
), samples AS (
  SELECT *, false AS is_matched FROM times
  -- A second series sets each step against the base's steps that have as many calls. Those may
  -- still be other calls, so more of it is trimmed.
  UNION ALL
  SELECT side, key, x / usual_x, calls, count(*) OVER (PARTITION BY side, key), true
  FROM times JOIN usual USING (key, calls)
), placed AS (
  -- The steps in which a name does not occur are zeros, and take the first places.
  SELECT *, if(is_matched, 3 * n // 10, (n + 5) // 10) AS cut,
         n + 1 - row_number() OVER (PARTITION BY side, key, is_matched ORDER BY x DESC) AS place
  FROM samples
), trimmed AS (
  SELECT side, key, is_matched, n, n - 2 * cut AS kept, count(*) = n AND min(calls) = max(calls) AS is_steady,
         sum(calls) / n AS step_calls, count(*) / n AS presence,
         coalesce(sum(x) FILTER (weight > 0), 0) / (n - 2 * cut) AS mean,
         greatest(0, sum(weight * x * x) - sum(weight * x) ** 2 / n) / nullif((n - 2 * cut) * (n - 2 * cut - 1), 0)
           AS variance
  FROM (SELECT *, if(place > cut AND place <= n - cut,
                     1 + if(place = cut + 1, cut, 0) + if(place = n - cut, cut, 0), 0) AS weight FROM placed)
  GROUP BY side, key, is_matched, n, cut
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
