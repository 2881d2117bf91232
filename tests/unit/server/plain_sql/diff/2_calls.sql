-- A range is measured twice: by its own length, and by the GPU work that its thread launched in it.
-- uses: all_counted_work, launched_work, range_labels
CREATE TABLE diff_ranges AS
WITH launched AS MATERIALIZED (
  SELECT session, process, thread, call_start_ns,
         sum(sum(counted_ns)) OVER (PARTITION BY session, process, thread ORDER BY call_start_ns) AS so_far_ns
  FROM launched_work WHERE call_start_ns IS NOT NULL
  GROUP BY session, process, thread, call_start_ns
), spans AS (
  SELECT side, session, process, thread, label, start_ns, start_ns + duration_ns AS end_ns
  FROM ranges JOIN range_labels USING (name) JOIN diff_sides USING (session)
  WHERE duration_ns IS NOT NULL AND kind NOT LIKE 'python%'
)
SELECT side, r.process, label, r.start_ns, end_ns - r.start_ns AS host_ns,
       (coalesce(b.so_far_ns, 0) - coalesce(a.so_far_ns, 0))::BIGINT AS gpu_ns,
       if(r.start_ns < s.start_ns + marked_ns, step, NULL) AS step
FROM spans r
ASOF LEFT JOIN launched a
  ON a.session = r.session AND a.process = r.process AND a.thread = r.thread AND r.start_ns > a.call_start_ns
ASOF LEFT JOIN launched b
  ON b.session = r.session AND b.process = r.process AND b.thread = r.thread AND end_ns > b.call_start_ns
ASOF LEFT JOIN (SELECT side AS its_side, * EXCLUDE (side, session) FROM diff_steps) s
  ON its_side = side AND s.process = r.process AND r.start_ns >= s.start_ns;

CREATE VIEW diff_range_calls AS
SELECT side, 'host' AS kind, label AS name, process, step, start_ns, host_ns AS duration_ns FROM diff_ranges
UNION ALL
SELECT side, 'gpu', label, process, step, start_ns, gpu_ns
FROM diff_ranges WHERE label IN (SELECT label FROM diff_ranges WHERE gpu_ns > 0);

CREATE MACRO diff_kind(kind) AS if(kind = 'memset', 'copy', kind);

CREATE VIEW diff_calls AS
SELECT side, diff_kind(kind) AS kind, name, coalesce(blocks, bytes) AS size, process, start_ns,
       counted_ns AS duration_ns
FROM all_counted_work JOIN diff_sides USING (session) WHERE counted_ns IS NOT NULL AND NOT is_repeat
UNION ALL BY NAME
SELECT * EXCLUDE (step) FROM diff_range_calls
