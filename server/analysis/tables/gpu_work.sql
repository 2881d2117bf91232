-- Kernels, copies and memsets, record by record. No report reads these.
-- uses: sampled_processes
CREATE VIEW gpu_work AS
SELECT session, process, host, rank, device, context, stream, correlation, graph, graph_node,
       if(is_sampled, NULL, start_ns) AS start_ns, duration_ns,
       if(is_sampled, NULL, w.start_ns + duration_ns) AS end_ns, unfinished, kind,
       coalesce(name, direction, kind) AS name, coalesce(short_name, direction, kind) AS short_name, bytes
FROM (
  SELECT *, if(is_communication, 'communication', 'compute') AS kind FROM main.kernels
  UNION ALL BY NAME SELECT *, 'copy' AS kind FROM main.memcpys
  UNION ALL BY NAME SELECT *, 'memset' AS kind FROM main.memsets
) w LEFT JOIN sampled_processes USING (session, process)
