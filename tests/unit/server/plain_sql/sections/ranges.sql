-- Only for ranges that do not cross, and only some of the columns. A range's path is all that hold it.
-- uses: backward_callers, launched_work, range_kinds, range_spans, tree_ranges
WITH spans AS MATERIALIZED (
  FROM range_spans('tree_ranges') JOIN range_kinds USING (label_key)
), paths AS (
  SELECT r.id, string_agg(a.label, ' / ' ORDER BY a.id) AS path
  FROM spans r JOIN spans a ON a.process = r.process AND a.thread = r.thread AND a.opens <= r.opens AND a.closes >= r.closes
  WHERE a.id <= r.id AND a.nests AND r.nests GROUP BY r.id
), launches AS (
  SELECT process, coalesce(caller, thread) AS thread, 2 * call_start_ns AS tick, counted_ns, is_repeat
  FROM launched_work LEFT JOIN backward_callers USING (process, thread)
), work AS (
  SELECT id, sum(counted_ns) AS gpu_ns, count(*) FILTER (NOT is_repeat) AS operations
  FROM spans JOIN launches USING (process, thread) WHERE tick >= opens AND tick < closes GROUP BY id
)
SELECT stats.*, gpu_ns, gpu_operations, path
FROM (SELECT coalesce(path, label) AS path, duration_stats(duration_ns) AS stats, coalesce(sum(gpu_ns), 0) AS gpu_ns,
             coalesce(sum(operations), 0) AS gpu_operations
      FROM spans LEFT JOIN paths USING (id) LEFT JOIN work USING (id) GROUP BY ALL)
