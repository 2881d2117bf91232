-- Kernels, copies and memsets, whatever the filters. Only all of them tell when a GPU was idle.
-- uses: is_chosen, sampled_processes
CREATE VIEW all_work AS
SELECT session, process, host, rank, device, context, stream, correlation, graph, graph_node,
       if(is_sampled, NULL, start_ns) AS start_ns, duration_ns,
       if(is_sampled, NULL, w.start_ns + duration_ns) AS end_ns, unfinished, kind,
       coalesce(name, direction, kind) AS name, coalesce(short_name, direction, kind) AS short_name, bytes,
       grid_x::DOUBLE * grid_y * grid_z AS blocks, direction,
       'pageable' IN (source_kind, destination_kind) AS is_pageable,
       'managed' IN (source_kind, destination_kind) AS is_managed,
       is_chosen(rank, device, w.start_ns, name, process, correlation) AS chosen
FROM (
  SELECT *, if(is_communication, 'communication', 'compute') AS kind FROM main.kernels
  UNION ALL BY NAME SELECT *, 'copy' AS kind FROM main.memcpys
  UNION ALL BY NAME SELECT *, 'memset' AS kind FROM main.memsets
) w LEFT JOIN sampled_processes USING (session, process)
