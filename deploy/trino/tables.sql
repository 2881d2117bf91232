-- Kernwire's tables in Trino. install-tables runs this, with the store's URL in place of ${STORE}
-- and an expression for the query's start, in nanoseconds since 1970, in place of ${NOW}.
-- A statement ends with the line that ends in a semicolon. One with ${TABLE} is run for each table
-- of the schema `stored`. The generated parts come from common/schema/tables.cc.

CREATE SCHEMA IF NOT EXISTS kernwire.stored;
CREATE SCHEMA IF NOT EXISTS kernwire.listed;
CREATE SCHEMA IF NOT EXISTS kernwire.snapshot;
CREATE SCHEMA IF NOT EXISTS kernwire.public;

-- The query's snapshot. Its user and its start are constants, so PostgreSQL does the filtering.

CREATE OR REPLACE VIEW snapshot.sessions AS
SELECT session, name, owner, job, state, command, started_at_ns, duration_ns, exit_code, format, tags
FROM kernwire_catalogue.public.trino_sessions
WHERE reader = IF(current_user LIKE 'kernwire-%', current_user, '')
  AND from_ns <= ${NOW} AND ${NOW} < until_ns;

CREATE OR REPLACE VIEW snapshot.sources AS
SELECT source, session, host, source_id, clock_error_ns, kept_from_ns
FROM kernwire_catalogue.public.trino_sources
WHERE reader = IF(current_user LIKE 'kernwire-%', current_user, '')
  AND from_ns <= ${NOW} AND ${NOW} < until_ns;

CREATE OR REPLACE VIEW snapshot.notes AS
SELECT session, severity, code, message
FROM kernwire_catalogue.public.trino_notes
WHERE reader = IF(current_user LIKE 'kernwire-%', current_user, '')
  AND from_ns <= ${NOW} AND ${NOW} < until_ns;

CREATE OR REPLACE VIEW snapshot.files AS
SELECT session, table_name, '${STORE}/' || key AS path
FROM kernwire_catalogue.public.trino_files
WHERE reader = IF(current_user LIKE 'kernwire-%', current_user, '')
  AND from_ns <= ${NOW} AND ${NOW} < until_ns;

-- The stored tables. Each has every object in its folder.

-- BEGIN generated stored tables

CREATE TABLE stored.names (
  id BIGINT, text VARCHAR
) WITH (external_location = '${STORE}/names', format = 'PARQUET');

CREATE TABLE stored.kernel_names (
  kernel_name BIGINT, name VARCHAR, short_name VARCHAR, mangled_name VARCHAR
) WITH (external_location = '${STORE}/kernel_names', format = 'PARQUET');

CREATE TABLE stored.shapes (
  shape BIGINT, kernel_name BIGINT, grid_x BIGINT, grid_y BIGINT, grid_z BIGINT, block_x BIGINT,
  block_y BIGINT, block_z BIGINT, registers BIGINT, static_shared_bytes BIGINT,
  dynamic_shared_bytes BIGINT, configured_shared_bytes BIGINT, local_bytes_per_thread BIGINT,
  shared_bytes BIGINT, occupancy_ppm BIGINT, estimated_occupancy_ppm BIGINT
) WITH (external_location = '${STORE}/shapes', format = 'PARQUET');

CREATE TABLE stored.kernels (
  source BIGINT, start_ns BIGINT, duration_ns BIGINT, unfinished BOOLEAN, process BIGINT,
  device BIGINT, context BIGINT, stream BIGINT, correlation BIGINT, graph BIGINT, graph_node BIGINT,
  shape BIGINT
) WITH (external_location = '${STORE}/kernels', format = 'PARQUET');

CREATE TABLE stored.memcpys (
  source BIGINT, start_ns BIGINT, duration_ns BIGINT, unfinished BOOLEAN, process BIGINT,
  device BIGINT, context BIGINT, stream BIGINT, correlation BIGINT, graph BIGINT, graph_node BIGINT,
  direction BIGINT, bytes BIGINT, source_kind BIGINT, destination_kind BIGINT
) WITH (external_location = '${STORE}/memcpys', format = 'PARQUET');

CREATE TABLE stored.memsets (
  source BIGINT, start_ns BIGINT, duration_ns BIGINT, unfinished BOOLEAN, process BIGINT,
  device BIGINT, context BIGINT, stream BIGINT, correlation BIGINT, graph BIGINT, graph_node BIGINT,
  bytes BIGINT, memory_kind BIGINT
) WITH (external_location = '${STORE}/memsets', format = 'PARQUET');

CREATE TABLE stored.syncs (
  source BIGINT, start_ns BIGINT, duration_ns BIGINT, unfinished BOOLEAN, process BIGINT,
  device BIGINT, context BIGINT, stream BIGINT, correlation BIGINT, graph BIGINT, graph_node BIGINT,
  kind BIGINT, event BIGINT, waited_stream BIGINT, waited_correlation BIGINT
) WITH (external_location = '${STORE}/syncs', format = 'PARQUET');

CREATE TABLE stored.api_calls (
  source BIGINT, start_ns BIGINT, duration_ns BIGINT, unfinished BOOLEAN, process BIGINT,
  thread BIGINT, name BIGINT, correlation BIGINT, result BIGINT, stack BIGINT
) WITH (external_location = '${STORE}/api_calls', format = 'PARQUET');

CREATE TABLE stored.ranges (
  source BIGINT, start_ns BIGINT, duration_ns BIGINT, unfinished BOOLEAN, process BIGINT,
  thread BIGINT, name BIGINT, domain BIGINT, kind BIGINT, depth BIGINT
) WITH (external_location = '${STORE}/ranges', format = 'PARQUET');

CREATE TABLE stored.marks (
  source BIGINT, time_ns BIGINT, process BIGINT, thread BIGINT, name BIGINT, domain BIGINT
) WITH (external_location = '${STORE}/marks', format = 'PARQUET');

CREATE TABLE stored.allocations (
  source BIGINT, time_ns BIGINT, process BIGINT, device BIGINT, context BIGINT, stream BIGINT,
  operation BIGINT, address BIGINT, bytes BIGINT, memory_kind BIGINT, correlation BIGINT
) WITH (external_location = '${STORE}/allocations', format = 'PARQUET');

CREATE TABLE stored.collectives (
  source BIGINT, start_ns BIGINT, duration_ns BIGINT, unfinished BOOLEAN, process BIGINT,
  device BIGINT, context BIGINT, stream BIGINT, correlation BIGINT, graph BIGINT, graph_node BIGINT,
  operation BIGINT, bytes BIGINT, data_type BIGINT, group_name BIGINT, group_description BIGINT,
  group_size BIGINT, group_ranks BIGINT, sequence BIGINT
) WITH (external_location = '${STORE}/collectives', format = 'PARQUET');

CREATE TABLE stored.counters (
  source BIGINT, time_ns BIGINT, process BIGINT, device BIGINT, context BIGINT, stream BIGINT,
  correlation BIGINT, launch BIGINT, shape BIGINT, metric BIGINT, value DOUBLE
) WITH (external_location = '${STORE}/counters', format = 'PARQUET');

CREATE TABLE stored.samples (
  source BIGINT, time_ns BIGINT, process BIGINT, device BIGINT, context BIGINT, stream BIGINT,
  metric BIGINT, value DOUBLE
) WITH (external_location = '${STORE}/samples', format = 'PARQUET');

CREATE TABLE stored.cpu_samples (
  source BIGINT, time_ns BIGINT, process BIGINT, thread BIGINT, stack BIGINT, state BIGINT,
  period_ns BIGINT
) WITH (external_location = '${STORE}/cpu_samples', format = 'PARQUET');

CREATE TABLE stored.processes (
  source BIGINT, version BIGINT, process BIGINT, pid BIGINT, rank BIGINT, command VARCHAR,
  exit_code BIGINT, start_ns BIGINT, end_ns BIGINT, cupti_path VARCHAR, cupti_version BIGINT,
  driver_version BIGINT, world_size BIGINT
) WITH (external_location = '${STORE}/processes', format = 'PARQUET');

CREATE TABLE stored.devices (
  source BIGINT, version BIGINT, device BIGINT, uuid VARCHAR, name VARCHAR,
  compute_capability VARCHAR, sm_count BIGINT, memory_bytes BIGINT, warp_size BIGINT,
  max_threads_per_block BIGINT, max_threads_per_sm BIGINT, max_blocks_per_sm BIGINT,
  registers_per_block BIGINT, registers_per_sm BIGINT, shared_bytes_per_block BIGINT,
  shared_bytes_per_sm BIGINT, optin_shared_bytes_per_block BIGINT,
  reserved_shared_bytes_per_block BIGINT
) WITH (external_location = '${STORE}/devices', format = 'PARQUET');

CREATE TABLE stored.windows (
  source BIGINT, version BIGINT, process BIGINT, start_ns BIGINT, end_ns BIGINT
) WITH (external_location = '${STORE}/windows', format = 'PARQUET');

CREATE TABLE stored.labels (
  source BIGINT, version BIGINT, process BIGINT, kind VARCHAR, id BIGINT, name VARCHAR
) WITH (external_location = '${STORE}/labels', format = 'PARQUET');

CREATE TABLE stored.losses (
  source BIGINT, version BIGINT, process BIGINT, cause VARCHAR, records BIGINT
) WITH (external_location = '${STORE}/losses', format = 'PARQUET');

CREATE TABLE stored.notes (
  source BIGINT, version BIGINT, process BIGINT, severity VARCHAR, code VARCHAR, message VARCHAR
) WITH (external_location = '${STORE}/notes', format = 'PARQUET');

CREATE TABLE stored.clock_samples (
  source BIGINT, version BIGINT, realtime_ns BIGINT, monotonic_ns BIGINT,
  collector_offset_ns BIGINT, collector_error_ns BIGINT, measured_at_ns BIGINT
) WITH (external_location = '${STORE}/clock_samples', format = 'PARQUET');

CREATE TABLE stored.gaps (
  source BIGINT, version BIGINT, first_batch BIGINT, last_batch BIGINT
) WITH (external_location = '${STORE}/gaps', format = 'PARQUET');

CREATE TABLE stored.open_work (
  source BIGINT, version BIGINT, process BIGINT, listing BIGINT, kind VARCHAR, name VARCHAR,
  thread BIGINT, device BIGINT, stream BIGINT, launches BIGINT, start_ns BIGINT, end_ns BIGINT
) WITH (external_location = '${STORE}/open_work', format = 'PARQUET');

CREATE TABLE stored.symbols (
  source BIGINT, version BIGINT, process BIGINT, frame BIGINT, language VARCHAR, function VARCHAR,
  file VARCHAR, line BIGINT, library VARCHAR
) WITH (external_location = '${STORE}/symbols', format = 'PARQUET');

CREATE TABLE stored.stacks (
  source BIGINT, version BIGINT, process BIGINT, stack BIGINT, frames VARCHAR, forward_stack BIGINT
) WITH (external_location = '${STORE}/stacks', format = 'PARQUET');

-- END generated

-- The same tables, with only the snapshot's objects. The list must be on the right of each join:
-- Trino then waits for it, and opens no other object. Trino passes over an object that is missing, so
-- `found` looks for each first. Every file has a row, and `found` needs none of its columns.

CREATE OR REPLACE VIEW listed.${TABLE} AS
WITH wanted AS (SELECT session, path FROM snapshot.files WHERE table_name = '${TABLE}'),
found AS (SELECT DISTINCT session, path FROM stored.${TABLE} JOIN wanted ON "$path" = path),
checked AS (
  SELECT w.session, w.path
  FROM wanted w LEFT JOIN found f ON f.session = w.session AND f.path = w.path
  WHERE IF(f.path IS NOT NULL, true, fail(
    'The object ' || w.path || ' is missing from the bucket, so totals would be too low. '
    || 'Restore that file from a backup, or leave out the session ' || w.session || '.')))
SELECT session, t.* FROM stored.${TABLE} t JOIN checked ON "$path" = path;

-- The public tables. The irregular ones are as server/engine/public_tables.sql defines them. Every
-- join and group has `session` in its key, so that a filter on it reaches each list of files. It
-- would not pass a LEFT JOIN with USING. Small tables go on the right.

CREATE OR REPLACE VIEW public.sessions AS
SELECT session, name, owner, job, state, command,
       CAST(from_unixtime_nanos(started_at_ns / 1000 * 1000) AT TIME ZONE 'UTC' AS TIMESTAMP(6)) AS started_at,
       duration_ns, exit_code, CAST(json_parse(tags) AS MAP(VARCHAR, VARCHAR)) AS tags, format
FROM snapshot.sessions;

-- DuckDB's arg_max passes over NULL.
CREATE OR REPLACE VIEW snapshot.ranks AS
SELECT session, source, process, max_by(rank, version) AS rank
FROM listed.processes WHERE rank IS NOT NULL GROUP BY session, source, process;

CREATE OR REPLACE VIEW public.windows AS
SELECT session, process, kept_start_ns AS start_ns, max(end_ns) - kept_start_ns AS duration_ns
FROM (SELECT *, IF(kept_from_ns > start_ns, kept_from_ns, start_ns) AS kept_start_ns
      FROM listed.windows JOIN snapshot.sources USING (session, source))
GROUP BY session, process, start_ns, kept_from_ns, kept_start_ns
HAVING coalesce(max(end_ns) > kept_from_ns, true);

CREATE OR REPLACE VIEW snapshot.shapes AS
SELECT t.*, name, short_name, mangled_name, CAST(block_x AS DOUBLE) * block_y * block_z AS threads,
       coalesce(shared_bytes, CAST(static_shared_bytes AS DOUBLE) + dynamic_shared_bytes) AS block_bytes,
       regexp_like(name,
         '(?i)^(void )?([nr]ccl|msccl|nvshmem|deep_ep::|dpsk::ep::|quickreduce::|flashinfer::comm::|'
         || 'c10d::(symmetric_memory|nvshmem_extension|intra_node_comm)::)')
       OR (regexp_like(short_name,
         '((^|[^a-zA-Z]|shot)all|All|(^|[^A-Z])ALL)(?i:_?(reduce|gather|(to|2)_?all))|'
         || '(?i:^[nr]ccl|^msccl|nvshmem|reduce_?scatter|cross_device_reduce|^multimem_|userbuffers|'
         || '_on_stream_kernel|multi_?gpu_?barrier|a2a_?(dispatch|combine|kernel)|rmsNormLamport)')
       AND NOT regexp_like(short_name,
         '(?i)^triton_[a-z]+_fused|(block|warp)_?all_?reduce')) AS is_named_so
FROM listed.shapes t
LEFT JOIN listed.kernel_names n ON n.session = t.session AND n.kernel_name = t.kernel_name;

-- BEGIN generated views

CREATE OR REPLACE VIEW public.memcpys AS
SELECT t.session, t.process, host, rank, t.device, t.context, t.stream, t.correlation, t.graph,
       t.graph_node, t.start_ns, t.duration_ns, direction_id.text AS direction, t.bytes,
       source_kind_id.text AS source_kind, destination_kind_id.text AS destination_kind,
       t.unfinished
FROM listed.memcpys t
JOIN snapshot.sources s ON s.session = t.session AND s.source = t.source
LEFT JOIN snapshot.ranks r ON r.session = t.session AND r.source = t.source AND r.process = t.process
LEFT JOIN listed.names direction_id ON direction_id.session = t.session AND direction_id.id = t.direction
LEFT JOIN listed.names source_kind_id ON source_kind_id.session = t.session AND source_kind_id.id = t.source_kind
LEFT JOIN listed.names destination_kind_id ON destination_kind_id.session = t.session AND destination_kind_id.id = t.destination_kind;

CREATE OR REPLACE VIEW public.memsets AS
SELECT t.session, t.process, host, rank, t.device, t.context, t.stream, t.correlation, t.graph,
       t.graph_node, t.start_ns, t.duration_ns, t.bytes, memory_kind_id.text AS memory_kind,
       t.unfinished
FROM listed.memsets t
JOIN snapshot.sources s ON s.session = t.session AND s.source = t.source
LEFT JOIN snapshot.ranks r ON r.session = t.session AND r.source = t.source AND r.process = t.process
LEFT JOIN listed.names memory_kind_id ON memory_kind_id.session = t.session AND memory_kind_id.id = t.memory_kind;

CREATE OR REPLACE VIEW public.syncs AS
SELECT t.session, t.process, host, rank, t.device, t.context, t.stream, t.correlation, t.graph,
       t.graph_node, t.start_ns, t.duration_ns, kind_id.text AS kind, t.event, t.unfinished,
       t.waited_stream, t.waited_correlation
FROM listed.syncs t
JOIN snapshot.sources s ON s.session = t.session AND s.source = t.source
LEFT JOIN snapshot.ranks r ON r.session = t.session AND r.source = t.source AND r.process = t.process
LEFT JOIN listed.names kind_id ON kind_id.session = t.session AND kind_id.id = t.kind;

CREATE OR REPLACE VIEW public.api_calls AS
SELECT t.session, t.process, t.thread, name_id.text AS name, t.start_ns, t.duration_ns,
       t.correlation, t.result, t.unfinished, t.stack,
       CASE WHEN coalesce(t.result, 0) = 0 THEN NULL
WHEN name_id.text LIKE 'cuda%' THEN 'cudaError' || nullif(split_part(split_part('
 1=InvalidValue 2=MemoryAllocation 3=InitializationError 4=CudartUnloading 
 5=ProfilerDisabled 6=ProfilerNotInitialized 7=ProfilerAlreadyStarted 
 8=ProfilerAlreadyStopped 9=InvalidConfiguration 12=InvalidPitchValue 13=InvalidSymbol 
 16=InvalidHostPointer 17=InvalidDevicePointer 18=InvalidTexture 19=InvalidTextureBinding 
 20=InvalidChannelDescriptor 21=InvalidMemcpyDirection 22=AddressOfConstant 
 23=TextureFetchFailed 24=TextureNotBound 25=SynchronizationError 26=InvalidFilterSetting 
 27=InvalidNormSetting 28=MixedDeviceExecution 31=NotYetImplemented 
 32=MemoryValueTooLarge 34=StubLibrary 35=InsufficientDriver 36=CallRequiresNewerDriver 
 37=InvalidSurface 43=DuplicateVariableName 44=DuplicateTextureName 
 45=DuplicateSurfaceName 46=DevicesUnavailable 49=IncompatibleDriverContext 
 52=MissingConfiguration 53=PriorLaunchFailure 65=LaunchMaxDepthExceeded 
 66=LaunchFileScopedTex 67=LaunchFileScopedSurf 68=SyncDepthExceeded 
 69=LaunchPendingCountExceeded 98=InvalidDeviceFunction 100=NoDevice 101=InvalidDevice 
 102=DeviceNotLicensed 103=SoftwareValidityNotEstablished 127=StartupFailure 
 200=InvalidKernelImage 201=DeviceUninitialized 205=MapBufferObjectFailed 
 206=UnmapBufferObjectFailed 207=ArrayIsMapped 208=AlreadyMapped 
 209=NoKernelImageForDevice 210=AlreadyAcquired 211=NotMapped 212=NotMappedAsArray 
 213=NotMappedAsPointer 214=ECCUncorrectable 215=UnsupportedLimit 216=DeviceAlreadyInUse 
 217=PeerAccessUnsupported 218=InvalidPtx 219=InvalidGraphicsContext 
 220=NvlinkUncorrectable 221=JitCompilerNotFound 222=UnsupportedPtxVersion 
 223=JitCompilationDisabled 224=UnsupportedExecAffinity 225=UnsupportedDevSideSync 
 226=Contained 300=InvalidSource 301=FileNotFound 302=SharedObjectSymbolNotFound 
 303=SharedObjectInitFailed 304=OperatingSystem 400=InvalidResourceHandle 
 401=IllegalState 402=LossyQuery 500=SymbolNotFound 600=NotReady 700=IllegalAddress 
 701=LaunchOutOfResources 702=LaunchTimeout 703=LaunchIncompatibleTexturing 
 704=PeerAccessAlreadyEnabled 705=PeerAccessNotEnabled 708=SetOnActiveProcess 
 709=ContextIsDestroyed 710=Assert 711=TooManyPeers 712=HostMemoryAlreadyRegistered 
 713=HostMemoryNotRegistered 714=HardwareStackError 715=IllegalInstruction 
 716=MisalignedAddress 717=InvalidAddressSpace 718=InvalidPc 719=LaunchFailure 
 720=CooperativeLaunchTooLarge 721=TensorMemoryLeak 800=NotPermitted 801=NotSupported 
 802=SystemNotReady 803=SystemDriverMismatch 804=CompatNotSupportedOnDevice 
 805=MpsConnectionFailed 806=MpsRpcFailure 807=MpsServerNotReady 808=MpsMaxClientsReached 
 809=MpsMaxConnectionsReached 810=MpsClientTerminated 811=CdpNotSupported 
 812=CdpVersionMismatch 900=StreamCaptureUnsupported 901=StreamCaptureInvalidated 
 902=StreamCaptureMerge 903=StreamCaptureUnmatched 904=StreamCaptureUnjoined 
 905=StreamCaptureIsolation 906=StreamCaptureImplicit 907=CapturedEvent 
 908=StreamCaptureWrongThread 909=Timeout 910=GraphExecUpdateFailure 911=ExternalDevice 
 912=InvalidClusterSize 913=FunctionNotLoaded 914=InvalidResourceType 
 915=InvalidResourceConfiguration 999=Unknown 
', ' ' || CAST(t.result AS VARCHAR) || '=', 2), ' ', 1), '')
WHEN name_id.text LIKE 'cu%' THEN 'CUDA_ERROR_' || nullif(split_part(split_part('
 1=INVALID_VALUE 2=OUT_OF_MEMORY 3=NOT_INITIALIZED 4=DEINITIALIZED 5=PROFILER_DISABLED 
 6=PROFILER_NOT_INITIALIZED 7=PROFILER_ALREADY_STARTED 8=PROFILER_ALREADY_STOPPED 
 34=STUB_LIBRARY 36=CALL_REQUIRES_NEWER_DRIVER 46=DEVICE_UNAVAILABLE 100=NO_DEVICE 
 101=INVALID_DEVICE 102=DEVICE_NOT_LICENSED 200=INVALID_IMAGE 201=INVALID_CONTEXT 
 202=CONTEXT_ALREADY_CURRENT 205=MAP_FAILED 206=UNMAP_FAILED 207=ARRAY_IS_MAPPED 
 208=ALREADY_MAPPED 209=NO_BINARY_FOR_GPU 210=ALREADY_ACQUIRED 211=NOT_MAPPED 
 212=NOT_MAPPED_AS_ARRAY 213=NOT_MAPPED_AS_POINTER 214=ECC_UNCORRECTABLE 
 215=UNSUPPORTED_LIMIT 216=CONTEXT_ALREADY_IN_USE 217=PEER_ACCESS_UNSUPPORTED 
 218=INVALID_PTX 219=INVALID_GRAPHICS_CONTEXT 220=NVLINK_UNCORRECTABLE 
 221=JIT_COMPILER_NOT_FOUND 222=UNSUPPORTED_PTX_VERSION 223=JIT_COMPILATION_DISABLED 
 224=UNSUPPORTED_EXEC_AFFINITY 225=UNSUPPORTED_DEVSIDE_SYNC 226=CONTAINED 
 300=INVALID_SOURCE 301=FILE_NOT_FOUND 302=SHARED_OBJECT_SYMBOL_NOT_FOUND 
 303=SHARED_OBJECT_INIT_FAILED 304=OPERATING_SYSTEM 400=INVALID_HANDLE 401=ILLEGAL_STATE 
 402=LOSSY_QUERY 500=NOT_FOUND 600=NOT_READY 700=ILLEGAL_ADDRESS 
 701=LAUNCH_OUT_OF_RESOURCES 702=LAUNCH_TIMEOUT 703=LAUNCH_INCOMPATIBLE_TEXTURING 
 704=PEER_ACCESS_ALREADY_ENABLED 705=PEER_ACCESS_NOT_ENABLED 708=PRIMARY_CONTEXT_ACTIVE 
 709=CONTEXT_IS_DESTROYED 710=ASSERT 711=TOO_MANY_PEERS 
 712=HOST_MEMORY_ALREADY_REGISTERED 713=HOST_MEMORY_NOT_REGISTERED 
 714=HARDWARE_STACK_ERROR 715=ILLEGAL_INSTRUCTION 716=MISALIGNED_ADDRESS 
 717=INVALID_ADDRESS_SPACE 718=INVALID_PC 719=LAUNCH_FAILED 
 720=COOPERATIVE_LAUNCH_TOO_LARGE 721=TENSOR_MEMORY_LEAK 800=NOT_PERMITTED 
 801=NOT_SUPPORTED 802=SYSTEM_NOT_READY 803=SYSTEM_DRIVER_MISMATCH 
 804=COMPAT_NOT_SUPPORTED_ON_DEVICE 805=MPS_CONNECTION_FAILED 806=MPS_RPC_FAILURE 
 807=MPS_SERVER_NOT_READY 808=MPS_MAX_CLIENTS_REACHED 809=MPS_MAX_CONNECTIONS_REACHED 
 810=MPS_CLIENT_TERMINATED 811=CDP_NOT_SUPPORTED 812=CDP_VERSION_MISMATCH 
 900=STREAM_CAPTURE_UNSUPPORTED 901=STREAM_CAPTURE_INVALIDATED 902=STREAM_CAPTURE_MERGE 
 903=STREAM_CAPTURE_UNMATCHED 904=STREAM_CAPTURE_UNJOINED 905=STREAM_CAPTURE_ISOLATION 
 906=STREAM_CAPTURE_IMPLICIT 907=CAPTURED_EVENT 908=STREAM_CAPTURE_WRONG_THREAD 
 909=TIMEOUT 910=GRAPH_EXEC_UPDATE_FAILURE 911=EXTERNAL_DEVICE 912=INVALID_CLUSTER_SIZE 
 913=FUNCTION_NOT_LOADED 914=INVALID_RESOURCE_TYPE 915=INVALID_RESOURCE_CONFIGURATION 
 916=KEY_ROTATION 999=UNKNOWN 
', ' ' || CAST(t.result AS VARCHAR) || '=', 2), ' ', 1), '') END AS error
FROM listed.api_calls t
JOIN snapshot.sources s ON s.session = t.session AND s.source = t.source
LEFT JOIN listed.names name_id ON name_id.session = t.session AND name_id.id = t.name;

CREATE OR REPLACE VIEW public.ranges AS
SELECT t.session, t.process, t.thread, kind_id.text AS kind, domain_id.text AS domain,
       name_id.text AS name, t.start_ns, t.duration_ns, t.depth, t.unfinished
FROM listed.ranges t
JOIN snapshot.sources s ON s.session = t.session AND s.source = t.source
LEFT JOIN listed.names kind_id ON kind_id.session = t.session AND kind_id.id = t.kind
LEFT JOIN listed.names domain_id ON domain_id.session = t.session AND domain_id.id = t.domain
LEFT JOIN listed.names name_id ON name_id.session = t.session AND name_id.id = t.name;

CREATE OR REPLACE VIEW public.marks AS
SELECT t.session, t.process, t.thread, domain_id.text AS domain, name_id.text AS name, t.time_ns
FROM listed.marks t
JOIN snapshot.sources s ON s.session = t.session AND s.source = t.source
LEFT JOIN listed.names domain_id ON domain_id.session = t.session AND domain_id.id = t.domain
LEFT JOIN listed.names name_id ON name_id.session = t.session AND name_id.id = t.name;

CREATE OR REPLACE VIEW public.allocations AS
SELECT t.session, t.process, t.device, t.time_ns, operation_id.text AS operation, t.address,
       t.bytes, memory_kind_id.text AS memory_kind, t.stream, t.correlation
FROM listed.allocations t
JOIN snapshot.sources s ON s.session = t.session AND s.source = t.source
LEFT JOIN listed.names operation_id ON operation_id.session = t.session AND operation_id.id = t.operation
LEFT JOIN listed.names memory_kind_id ON memory_kind_id.session = t.session AND memory_kind_id.id = t.memory_kind;

CREATE OR REPLACE VIEW public.cpu_samples AS
SELECT t.session, t.process, t.thread, t.time_ns, t.stack, state_id.text AS state, t.period_ns
FROM listed.cpu_samples t
JOIN snapshot.sources s ON s.session = t.session AND s.source = t.source
LEFT JOIN listed.names state_id ON state_id.session = t.session AND state_id.id = t.state;

CREATE OR REPLACE VIEW public.processes AS
SELECT session, process, host, pid, rank, command, exit_code, clock_error_ns, start_ns, duration_ns,
       cupti_path, cupti_version, driver_version, world_size
FROM (
SELECT t.session, t.process, host, t.pid, t.rank, t.command, t.exit_code, clock_error_ns,
       t.start_ns, end_ns - start_ns AS duration_ns, t.cupti_path, t.cupti_version,
       t.driver_version, t.world_size,
       row_number() OVER (PARTITION BY t.session, t.process ORDER BY t.version DESC, t.source) AS age
FROM listed.processes t
JOIN snapshot.sources s ON s.session = t.session AND s.source = t.source)
WHERE age = 1;

CREATE OR REPLACE VIEW public.devices AS
SELECT session, host, device, uuid, name, compute_capability, sm_count, memory_bytes, warp_size,
       max_threads_per_block, max_threads_per_sm, max_blocks_per_sm, registers_per_block,
       registers_per_sm, shared_bytes_per_block, shared_bytes_per_sm, optin_shared_bytes_per_block,
       reserved_shared_bytes_per_block
FROM (
SELECT t.session, host, t.device, t.uuid, t.name, t.compute_capability, t.sm_count, t.memory_bytes,
       t.warp_size, t.max_threads_per_block, t.max_threads_per_sm, t.max_blocks_per_sm,
       t.registers_per_block, t.registers_per_sm, t.shared_bytes_per_block, t.shared_bytes_per_sm,
       t.optin_shared_bytes_per_block, t.reserved_shared_bytes_per_block,
       row_number() OVER (PARTITION BY t.session, host, t.device ORDER BY t.version DESC, t.source) AS age
FROM listed.devices t
JOIN snapshot.sources s ON s.session = t.session AND s.source = t.source)
WHERE age = 1;

CREATE OR REPLACE VIEW public.clock_samples AS
SELECT t.session, host, t.realtime_ns, t.monotonic_ns, t.collector_offset_ns, t.collector_error_ns
FROM listed.clock_samples t
JOIN snapshot.sources s ON s.session = t.session AND s.source = t.source;

CREATE OR REPLACE VIEW public.missing_batches AS
SELECT t.session, source_id AS source, t.first_batch, t.last_batch
FROM listed.gaps t
JOIN snapshot.sources s ON s.session = t.session AND s.source = t.source;

CREATE OR REPLACE VIEW public.collectives AS
SELECT t.session, t.process, t.correlation, group_name_id.text AS group_name,
       operation_id.text AS operation, t.bytes, data_type_id.text AS data_type,
       group_description_id.text AS group_description, t.group_size,
       group_ranks_id.text AS group_ranks, t.sequence, host, rank, t.device, t.stream, t.start_ns,
       t.duration_ns
FROM listed.collectives t
JOIN snapshot.sources s ON s.session = t.session AND s.source = t.source
LEFT JOIN snapshot.ranks r ON r.session = t.session AND r.source = t.source AND r.process = t.process
LEFT JOIN listed.names group_name_id ON group_name_id.session = t.session AND group_name_id.id = t.group_name
LEFT JOIN listed.names operation_id ON operation_id.session = t.session AND operation_id.id = t.operation
LEFT JOIN listed.names data_type_id ON data_type_id.session = t.session AND data_type_id.id = t.data_type
LEFT JOIN listed.names group_description_id ON group_description_id.session = t.session AND group_description_id.id = t.group_description
LEFT JOIN listed.names group_ranks_id ON group_ranks_id.session = t.session AND group_ranks_id.id = t.group_ranks;

CREATE OR REPLACE VIEW public.counters AS
SELECT t.session, t.process, t.correlation, shapes.name AS kernel, metric_id.text AS metric,
       t.value, t.launch, t.device, t.time_ns
FROM listed.counters t
JOIN snapshot.shapes ON shapes.session = t.session AND shapes.shape = t.shape
JOIN snapshot.sources s ON s.session = t.session AND s.source = t.source
LEFT JOIN listed.names metric_id ON metric_id.session = t.session AND metric_id.id = t.metric;

CREATE OR REPLACE VIEW public.samples AS
SELECT t.session, host, t.device, t.time_ns, metric_id.text AS metric, t.value, t.process
FROM listed.samples t
JOIN snapshot.sources s ON s.session = t.session AND s.source = t.source
LEFT JOIN listed.names metric_id ON metric_id.session = t.session AND metric_id.id = t.metric;

-- END generated

-- What one SM of each GPU holds, as in server/engine/occupancy.sql.
CREATE OR REPLACE VIEW snapshot.sms AS
SELECT session, host, device,
       floor(max_threads_per_sm / 32e0) AS sm_warps,
       CAST(coalesce(max_blocks_per_sm, CASE
         WHEN cc < 5 OR cc IN (7.5e0, 8.6e0, 8.7e0, 8.8e0) THEN 16
         WHEN cc IN (8.9e0, 10.1e0, 11e0) OR cc >= 12 THEN 24
         ELSE 32 END) AS DOUBLE) AS sm_blocks,
       CAST(coalesce(registers_per_sm, IF(cc = 3.7e0, 131072, 65536)) AS DOUBLE) AS sm_registers,
       IF(cc = 6, 2e0, 4e0) AS sm_partitions,
       CAST(coalesce(shared_bytes_per_sm, 1024 * CASE
         WHEN cc = 3.7e0 THEN 112
         WHEN cc < 5 THEN 48
         WHEN cc IN (5.2e0, 6.1e0, 7e0, 7.2e0) THEN 96
         WHEN cc < 8 THEN 64
         WHEN cc IN (8e0, 8.7e0) THEN 164
         WHEN cc < 9 OR cc >= 12 THEN 100
         ELSE 228 END) AS DOUBLE) AS sm_shared_bytes,
       CAST(coalesce(reserved_shared_bytes_per_block, IF(cc >= 8, 1024, 0)) AS DOUBLE) AS sm_reserved_bytes,
       IF(cc >= 8, 128e0, 256e0) AS sm_shared_unit
FROM (SELECT *, try_cast(compute_capability AS DOUBLE) AS cc FROM public.devices)
WHERE cc >= 3 AND cc < 13 AND max_threads_per_sm >= 32 AND coalesce(warp_size, 32) = 32;

CREATE OR REPLACE VIEW public.kernels AS
SELECT t.session, t.process, s.host, rank, t.device, context, stream, correlation, graph, graph_node,
       start_ns, duration_ns, name, short_name, mangled_name, grid_x, grid_y, grid_z, block_x,
       block_y, block_z, registers, static_shared_bytes, dynamic_shared_bytes, configured_shared_bytes,
       coalesce(occupancy_ppm / 1e6,
         CASE WHEN threads BETWEEN 1 AND 1024 AND registers >= 0 AND block_bytes >= 0 THEN
           nullif(least(
             sm_blocks,
             floor(sm_warps / ceil(threads / 32)),
             floor(floor(sm_registers / sm_partitions / (256 * ceil(registers / 8e0)))
                   * sm_partitions / ceil(threads / 32)),
             floor(IF(configured_shared_bytes >= greatest(1, block_bytes + sm_reserved_bytes),
                      configured_shared_bytes, sm_shared_bytes)
                   / (sm_shared_unit * ceil((block_bytes + sm_reserved_bytes) / sm_shared_unit)))
           ) * ceil(threads / 32) / sm_warps, 0)
         END) AS occupancy,
       local_bytes_per_thread, unfinished,
       coalesce(shared_bytes, static_shared_bytes + dynamic_shared_bytes) AS shared_bytes,
       estimated_occupancy_ppm / 1e6 AS estimated_occupancy,
       is_named_so OR c.launch_ns IS NOT NULL
         OR coalesce(try(regexp_like(short_name, tagged.own_names)), false) AS is_communication
FROM listed.kernels t
JOIN snapshot.shapes ON shapes.session = t.session AND shapes.shape = t.shape
JOIN snapshot.sources s ON s.session = t.session AND s.source = t.source
LEFT JOIN snapshot.ranks r ON r.session = t.session AND r.source = t.source AND r.process = t.process
LEFT JOIN snapshot.sms ON sms.session = t.session AND sms.host = s.host AND sms.device = t.device
LEFT JOIN (SELECT DISTINCT session, source, process, coalesce(stream, -1) AS lane, start_ns AS launch_ns
           FROM listed.collectives) c
  ON c.session = t.session AND c.source = t.source AND c.process = t.process
    AND c.lane = coalesce(t.stream, -1) AND c.launch_ns = t.start_ns
LEFT JOIN (SELECT session, nullif(json_extract_scalar(tags, '$.communication_kernels'), '') AS own_names
           FROM snapshot.sessions) tagged ON tagged.session = t.session;

CREATE OR REPLACE VIEW snapshot.labels AS
SELECT session, process, kind, id, max_by(name, version) AS name
FROM listed.labels JOIN snapshot.sources USING (session, source)
GROUP BY session, process, kind, id;

CREATE OR REPLACE VIEW public.threads AS
SELECT session, process, id AS thread, name FROM snapshot.labels WHERE kind = 'thread';

CREATE OR REPLACE VIEW public.streams AS
SELECT session, process, id AS stream, name FROM snapshot.labels WHERE kind = 'stream';

CREATE OR REPLACE VIEW snapshot.stacks AS
SELECT session, process, stack, max_by(frames, version) AS frames,
       max_by(forward_stack, version) AS forward_stack
FROM listed.stacks JOIN snapshot.sources USING (session, source)
GROUP BY session, process, stack;

CREATE OR REPLACE VIEW snapshot.symbols AS
SELECT session, process, frame, max_by(language, version) AS language,
       max_by("function", version) AS "function", max_by(file, version) AS file,
       max_by(line, version) AS line, max_by(library, version) AS library
FROM listed.symbols JOIN snapshot.sources USING (session, source)
GROUP BY session, process, frame;

CREATE OR REPLACE VIEW public.stacks AS
SELECT session, process, stack, forward_stack FROM snapshot.stacks;

CREATE OR REPLACE VIEW public.frames AS
SELECT t.session, t.process, t.stack, n.place - 1 AS depth, s.language, s."function", s.file,
       s.line, s.library
FROM snapshot.stacks t
CROSS JOIN UNNEST(split(t.frames, ',')) WITH ORDINALITY AS n (frame, place)
LEFT JOIN snapshot.symbols s
    ON s.session = t.session AND s.process = t.process AND s.frame = try_cast(n.frame AS BIGINT)
WHERE t.frames <> '';

CREATE OR REPLACE VIEW public.losses AS
SELECT session, process, cause, max(records) AS records
FROM listed.losses JOIN snapshot.sources USING (session, source)
GROUP BY session, source, process, cause;

CREATE OR REPLACE VIEW public.notes AS
SELECT session, process, severity, code, message
FROM (SELECT *, row_number() OVER (PARTITION BY session, source, process, code, IF(format IS NOT NULL, message)
                                   ORDER BY version DESC) AS age
      FROM listed.notes JOIN snapshot.sources USING (session, source)
      JOIN (SELECT session, format FROM snapshot.sessions) USING (session))
WHERE age = 1
UNION ALL
SELECT session, NULL, severity, code, message FROM snapshot.notes;
