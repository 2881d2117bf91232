-- title: cuda_gpu_trace
-- answers: As in `nsys stats`: every kernel, copy and memset, in order of time
-- manual: nsys-reports.md
-- empty: no GPU work was recorded
WITH work AS (
  SELECT session, host, device, context, stream, correlation, start_ns, duration_ns, name, grid_x,
         grid_y, grid_z, block_x, block_y, block_z, registers, static_shared_bytes, dynamic_shared_bytes
  FROM kernels
  UNION ALL BY NAME
  SELECT session, host, device, context, stream, correlation, start_ns, duration_ns, bytes,
         nsys_copy_name(direction, source_kind, destination_kind, correlation) AS name,
         coalesce(source_kind, 'unknown') AS source_kind,
         coalesce(destination_kind, 'unknown') AS destination_kind
  FROM memcpys
  UNION ALL BY NAME
  SELECT session, host, device, context, stream, correlation, start_ns, duration_ns, bytes,
         '[CUDA memset]' AS name, memory_kind AS source_kind
  FROM memsets
)
SELECT
  start_ns AS "Start (ns)",
  duration_ns AS "Duration (ns)",
  correlation AS "CorrId",
  grid_x AS "GrdX",
  grid_y AS "GrdY",
  grid_z AS "GrdZ",
  block_x AS "BlkX",
  block_y AS "BlkY",
  block_z AS "BlkZ",
  registers AS "Reg/Trd",
  nsys_megabytes(static_shared_bytes) AS "StcSMem (MB)",
  nsys_megabytes(dynamic_shared_bytes) AS "DymSMem (MB)",
  nsys_megabytes(bytes) AS "Bytes (MB)",
  -- nsys counts only the whole copies that would fit in a second.
  nsys_megabytes(bytes::DOUBLE * (1000000000 // nullif(duration_ns, 0))) AS "Throughput (MB/s)",
  nsys_memory_kind(source_kind) AS "SrcMemKd",
  nsys_memory_kind(destination_kind) AS "DstMemKd",
  coalesce(gpu.name, 'GPU') || ' (' || work.device || ')' AS "Device",
  context AS "Ctx",
  NULL::BIGINT AS "GreenCtx",
  stream AS "Strm",
  work.name AS "Name"
FROM work
LEFT JOIN devices gpu
  ON gpu.session = work.session AND gpu.host IS NOT DISTINCT FROM work.host AND gpu.device = work.device
ORDER BY start_ns NULLS LAST, work.host, work.device, stream, correlation
