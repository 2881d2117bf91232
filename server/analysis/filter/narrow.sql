-- Puts narrowed tables before the public ones on the search path, so that every section follows the
-- filters. A section that needs all rows names main.TABLE. The filters are variables, NULL where not given.
-- uses: autograd_threads, derived.census, derived.range_census, range_names
CREATE SCHEMA narrowed;
SET search_path = 'narrowed,main';

CREATE MACRO in_window(t) AS
  (getvariable('from_ns') IS NULL OR t >= getvariable('from_ns'))
  AND (getvariable('until_ns') IS NULL OR t < getvariable('until_ns'));
CREATE MACRO on_device(d) AS getvariable('devices') IS NULL OR list_contains(getvariable('devices')::BIGINT[], d);
CREATE MACRO in_ranks(r) AS getvariable('ranks') IS NULL OR len(list_filter(
  getvariable('ranks')::BIGINT[][], pair -> coalesce(r, 0) BETWEEN pair[1] AND pair[2])) > 0;
CREATE MACRO named_kernel(n) AS getvariable('kernel') IS NULL OR regexp_matches(n, getvariable('kernel')::VARCHAR);

CREATE MACRO limits_work() AS getvariable('devices') IS NOT NULL OR getvariable('kernel') IS NOT NULL;

-- A filter by device or kernel also keeps just the processes that have such work.
CREATE TABLE chosen_processes AS
SELECT process FROM (SELECT process, rank FROM main.processes UNION SELECT process, rank FROM derived.record_bounds)
WHERE in_ranks(rank) AND (NOT limits_work() OR process IN (
  SELECT process FROM (SELECT process, device, if(is_kernel, name, NULL) AS name FROM derived.work_names
                       UNION ALL SELECT process, device, kernel FROM main.counters)
  WHERE limits_work() AND on_device(device) AND named_kernel(name)));
CREATE MACRO of_process(p) AS (getvariable('ranks') IS NULL AND NOT limits_work()) OR p IN (FROM narrowed.chosen_processes);
CREATE TABLE processes AS FROM main.processes WHERE of_process(process);

-- When each thread was inside the named range. A start/end range covers its whole process, and PyTorch's
-- autograd threads work for the thread that called backward().
CREATE TABLE inside AS
WITH named AS (
  FROM stored.ranges
  WHERE getvariable('range') IS NOT NULL AND name IN (SELECT id FROM stored.names WHERE text IN (FROM range_names))
), host_threads AS (
  SELECT process, thread, is_alone IS NOT NULL AS autograd
  FROM (SELECT process, thread FROM derived.range_groups UNION SELECT process, thread FROM derived.calling_threads)
  LEFT JOIN autograd_threads USING (process, thread)
  WHERE getvariable('range') IS NOT NULL
)
SELECT t.process, t.thread, start_ns,
       max(coalesce(start_ns + duration_ns, 1::BIGINT << 62)) OVER (PARTITION BY t.process, t.thread ORDER BY start_ns) AS end_ns
FROM named r JOIN host_threads t
  ON t.process = r.process AND (t.thread = r.thread OR r.depth IS NULL OR autograd);

-- A row has a bit for each of 32 correlations. chosen_calls.sql fills it, for the sections that need it.
CREATE TABLE calls_inside (process BIGINT, word BIGINT, bits BIGINT);
CREATE MACRO called_inside(p, c) AS getvariable('range') IS NULL OR CASE
  WHEN getvariable('knows_chosen_calls') IS NULL THEN error('this section reads records, so its header must say `uses: chosen_calls`.')
  ELSE EXISTS (FROM narrowed.calls_inside i WHERE i.process = p AND i.word = c >> 5 AND (i.bits >> (c & 31)) & 1 = 1) END;

CREATE MACRO is_chosen(its_rank, its_device, its_start, its_kernel, its_process, its_correlation) AS coalesce(
  in_ranks(its_rank) AND on_device(its_device) AND in_window(its_start) AND named_kernel(its_kernel)
  AND called_inside(its_process, its_correlation), false);

-- The tables below need more than filter keys can say. The others' views come from common/schema/tables.cc.

CREATE VIEW windows AS
SELECT * REPLACE (
  greatest(start_ns, getvariable('from_ns')) AS start_ns,
  least(start_ns + duration_ns, getvariable('until_ns')) - greatest(start_ns, getvariable('from_ns')) AS duration_ns)
FROM main.windows
WHERE of_process(process) AND coalesce(start_ns < getvariable('until_ns'), true)
  AND coalesce(start_ns + duration_ns > getvariable('from_ns'), true);

-- An allocation with no call, as in a PyTorch trace, is inside a range if any thread of its process then was.
CREATE VIEW allocations AS
SELECT a.*
FROM main.allocations a ASOF LEFT JOIN (
  SELECT process, start_ns, max(end_ns) OVER (PARTITION BY process ORDER BY start_ns) AS end_ns FROM narrowed.inside) i
  ON i.process = a.process AND a.time_ns >= i.start_ns
WHERE of_process(a.process) AND on_device(device) AND in_window(time_ns)
  AND (called_inside(a.process, a.correlation) OR (a.correlation IS NULL AND time_ns < i.end_ns));

-- A filter by kernel keeps those kernels' launches. One by device drops the launches of other devices' work.
CREATE VIEW api_calls AS
FROM main.api_calls c
WHERE of_process(c.process) AND in_window(start_ns) AND called_inside(c.process, c.correlation)
  AND (getvariable('kernel') IS NULL OR EXISTS (
    FROM main.kernels k WHERE named_kernel(k.name) AND k.process = c.process AND k.correlation = c.correlation))
  AND (getvariable('devices') IS NULL OR NOT EXISTS (
    FROM (SELECT process, correlation, device FROM main.kernels
          UNION ALL SELECT process, correlation, device FROM main.memcpys
          UNION ALL SELECT process, correlation, device FROM main.memsets) w
    WHERE NOT on_device(w.device) AND w.process = c.process AND w.correlation = c.correlation));

-- A range that overlaps the window is kept whole.
CREATE VIEW ranges AS
SELECT r.*
FROM main.ranges r ASOF LEFT JOIN narrowed.inside i
  ON i.process = r.process AND i.thread = r.thread AND r.start_ns >= i.start_ns
WHERE of_process(r.process) AND coalesce(r.start_ns < getvariable('until_ns'), true)
  AND coalesce(r.start_ns + duration_ns > getvariable('from_ns'), true)
  AND (getvariable('range') IS NULL OR coalesce(r.start_ns + duration_ns, 1::BIGINT << 62) <= i.end_ns);
