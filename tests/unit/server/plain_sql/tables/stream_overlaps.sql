-- Records that nothing tells apart share what they add to their stream's time.
-- uses: sampled_processes, time_past
CREATE TABLE stream_overlaps AS
SELECT * EXCLUDE (records), duration_ns - time_past(start_ns, start_ns + duration_ns, max(start_ns + duration_ns) OVER (
         PARTITION BY session, process, device, context, stream ORDER BY start_ns, duration_ns
         ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)) // records AS overlapped_ns
FROM (SELECT session, process, device, context, stream, correlation, graph_node, start_ns, duration_ns, count(*) AS records
      FROM main.kernels ANTI JOIN sampled_processes USING (session, process)
      WHERE stream IS NOT NULL AND start_ns + duration_ns IS NOT NULL GROUP BY ALL)
QUALIFY overlapped_ns > 0
