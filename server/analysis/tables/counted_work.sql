-- With the time that each record adds to a sum. Of a copy that was reported twice, the first record has all of the
-- time, and the other is a repeat.
-- uses: derived.stream_overlaps, gpu_work, repeated_copies
CREATE VIEW counted_work AS
SELECT w.*, false AS is_repeat, w.duration_ns - coalesce(overlapped_ns, 0) AS counted_ns
FROM (FROM gpu_work ANTI JOIN repeated_copies USING (session, process, correlation, graph_node)) w
LEFT JOIN derived.stream_overlaps o
  ON o.session = w.session AND o.process = w.process AND o.stream = w.stream AND o.start_ns = w.start_ns
    AND o.duration_ns = w.duration_ns AND o.correlation IS NOT DISTINCT FROM w.correlation
    AND o.graph_node IS NOT DISTINCT FROM w.graph_node
UNION ALL BY NAME
SELECT w.*, row_number() OVER (PARTITION BY session, process, correlation, graph_node ORDER BY start_ns) > 1 AS is_repeat,
       if(is_repeat, 0, merged_ns) AS counted_ns
FROM gpu_work w JOIN repeated_copies USING (session, process, correlation, graph_node)
