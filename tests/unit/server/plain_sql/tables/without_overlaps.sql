-- Adds to a table of GPU work the time to use in sums: each duration, less what overlaps earlier kernels of its stream.
-- uses: stream_overlaps
CREATE MACRO without_overlaps(source) AS TABLE
SELECT w.*, w.duration_ns - coalesce(overlapped_ns, 0) AS counted_ns
FROM query_table(source) w
LEFT JOIN stream_overlaps o
  ON (o.session, o.process, o.stream, o.correlation, o.graph_node, o.start_ns, o.duration_ns)
    IS NOT DISTINCT FROM (w.session, w.process, w.stream, w.correlation, w.graph_node, w.start_ns, w.duration_ns)
