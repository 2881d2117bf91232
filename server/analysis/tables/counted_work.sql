-- With the time that each record adds to a sum. Of a copy that was reported twice, the first record has all of the
-- time, and the other is a repeat.
-- uses: gpu_work, repeated_copies, without_overlaps
CREATE VIEW counted_work AS
SELECT *, false AS is_repeat
FROM without_overlaps('gpu_work') ANTI JOIN repeated_copies USING (session, process, correlation, graph_node)
UNION ALL BY NAME
SELECT w.*, row_number() OVER (PARTITION BY session, process, correlation, graph_node ORDER BY start_ns) > 1 AS is_repeat,
       if(is_repeat, 0, merged_ns) AS counted_ns
FROM gpu_work w JOIN repeated_copies USING (session, process, correlation, graph_node)
