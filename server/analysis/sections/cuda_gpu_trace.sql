-- title: cuda_gpu_trace
-- answers: As in `nsys stats`: every kernel, copy and memset, in order of time
-- manual: nsys-reports.md
-- empty: no GPU work was recorded
-- slices: kernels, memcpys, memsets
-- uses: chosen_calls
--
-- What only copies have is worked out in their branch, since most rows are kernels.
WITH transfers AS NOT MATERIALIZED (
  SELECT host, device, context, stream, correlation, start_ns, duration_ns, bytes,
         nsys_copy_name(direction, source_kind, destination_kind, correlation) AS name,
         coalesce(source_kind, 'unknown') AS source_kind,
         coalesce(destination_kind, 'unknown') AS destination_kind
  FROM memcpys WHERE in_slice(start_ns)
  UNION ALL BY NAME
  SELECT host, device, context, stream, correlation, start_ns, duration_ns, bytes,
         '[CUDA memset]' AS name, memory_kind AS source_kind
  FROM memsets WHERE in_slice(start_ns)
), work AS (
  SELECT host, device, context, stream, correlation, start_ns, duration_ns, name, grid_x, grid_y, grid_z,
         block_x, block_y, block_z, registers, nsys_record_megabytes(static_shared_bytes) AS static_shared,
         nsys_record_megabytes(dynamic_shared_bytes) AS dynamic_shared
  FROM kernels WHERE in_slice(start_ns)
  UNION ALL BY NAME
  SELECT host, device, context, stream, correlation, start_ns, duration_ns, name,
         nsys_record_megabytes(bytes) AS size,
         -- nsys counts only the whole copies that would fit in a second.
         nsys_megabytes(bytes::DOUBLE * (1000000000 // nullif(duration_ns, 0))) AS throughput,
         nsys_memory_kind(source_kind) AS source_kind, nsys_memory_kind(destination_kind) AS destination_kind
  FROM transfers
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
  static_shared AS "StcSMem (MB)",
  dynamic_shared AS "DymSMem (MB)",
  size AS "Bytes (MB)",
  throughput AS "Throughput (MB/s)",
  source_kind AS "SrcMemKd",
  destination_kind AS "DstMemKd",
  coalesce(gpu.label, 'GPU (' || work.device || ')') AS "Device",
  context AS "Ctx",
  NULL::BIGINT AS "GreenCtx",
  stream AS "Strm",
  work.name AS "Name"
FROM work
LEFT JOIN (SELECT host, device, name || ' (' || device || ')' AS label FROM devices) gpu
  ON gpu.host IS NOT DISTINCT FROM work.host AND gpu.device = work.device
ORDER BY start_ns NULLS LAST, work.host, work.device, stream, correlation
