-- Communication kernels, whatever the filters, each with its collective's arguments where the trace has them.
-- One that overlaps the kernel before it on its stream begins when that one ends.
-- uses: all_work, without_overlaps
CREATE TABLE collective_calls AS
SELECT w.host, w.rank, w.device, w.stream, w.start_ns + coalesce(w.duration_ns - counted_ns, 0) AS start_ns,
       counted_ns AS duration_ns, chosen, group_name, group_ranks, sequence, c.bytes, coalesce(operation, short_name) AS operation
FROM without_overlaps('all_work') w
LEFT JOIN (SELECT DISTINCT ON (process, stream, start_ns) * FROM main.collectives) c
  ON c.process = w.process AND c.stream IS NOT DISTINCT FROM w.stream AND c.start_ns = w.start_ns
WHERE kind = 'communication'
