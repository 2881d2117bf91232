-- Adds to a table of GPU work the time to use in sums: each duration, less what overlaps earlier kernels of its stream.
-- uses: derived.stream_overlaps
CREATE MACRO without_overlaps(source) AS TABLE
SELECT w.*, w.duration_ns - coalesce(overlapped_ns, 0) AS counted_ns
FROM query_table(source) w
LEFT JOIN derived.stream_overlaps o
  ON o.session = w.session AND o.process = w.process AND o.stream = w.stream AND o.start_ns = w.start_ns
    AND o.duration_ns = w.duration_ns AND o.correlation IS NOT DISTINCT FROM w.correlation
    AND o.graph_node IS NOT DISTINCT FROM w.graph_node
