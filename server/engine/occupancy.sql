-- Theoretical occupancy. NVIDIA's cuda_occupancy.h is the reference, and a test holds this to it. That
-- header knows only the GPUs of the toolkit that it came with, and can't be told how much shared memory
-- the driver configured. As SQL, this also costs nothing for each row of a query that leaves it out.
-- Everything is in doubles, so that no input overflows, and a resource that a kernel does not use sets no limit.

-- What one SM of each GPU holds. A limit that the source leaves out is that of the architecture.
CREATE TABLE snapshot.sms AS
WITH newest AS (
  SELECT session, host, d.*, try_cast(compute_capability AS DOUBLE) AS cc
  FROM stored.devices d JOIN snapshot.sources USING (source)
  QUALIFY row_number() OVER (PARTITION BY session, host, device ORDER BY version DESC) = 1
)
SELECT session, host, device, sm_count, {
    'warps': floor(max_threads_per_sm / 32),
    'blocks': coalesce(max_blocks_per_sm, CASE
      WHEN cc < 5 OR cc IN (7.5, 8.6, 8.7, 8.8) THEN 16
      WHEN cc IN (8.9, 10.1, 11) OR cc >= 12 THEN 24
      ELSE 32 END)::DOUBLE,
    'registers': coalesce(registers_per_sm, if(cc = 3.7, 131072, 65536))::DOUBLE,
    'registers_per_block': coalesce(registers_per_block, 65536)::DOUBLE,
    'partitions': if(cc = 6, 2, 4)::DOUBLE,
    'shared_bytes': coalesce(shared_bytes_per_sm, 1024 * CASE
      WHEN cc = 3.7 THEN 112
      WHEN cc < 5 THEN 48
      WHEN cc IN (5.2, 6.1, 7, 7.2) THEN 96
      WHEN cc < 8 THEN 64
      WHEN cc IN (8, 8.7) THEN 164
      WHEN cc < 9 OR cc >= 12 THEN 100
      ELSE 228 END)::DOUBLE,
    'reserved_bytes': coalesce(reserved_shared_bytes_per_block, if(cc >= 8, 1024, 0))::DOUBLE,
    'shared_unit': if(cc >= 8, 128, 256)::DOUBLE
  } AS sm, dense_rank() OVER (ORDER BY sm) AS model
FROM newest
WHERE cc >= 3 AND cc < 13 AND max_threads_per_sm >= 32 AND coalesce(warp_size, 32) = 32;

-- The few kinds of SM, and each source's map from a device to its kind. As constants they add no join.
SET VARIABLE sm_models = (SELECT list(DISTINCT sm ORDER BY sm) FROM snapshot.sms);
SET VARIABLE sm_models_of_sources = (
  SELECT map(list(source), list(models))
  FROM (SELECT source, map(list(device), list(model)) AS models
        FROM snapshot.sms JOIN snapshot.sources USING (session, host) GROUP BY source));

-- How many blocks each resource lets onto an SM.
CREATE MACRO blocks_by_warps(sm, threads) AS floor(sm['warps'] / ceil(threads / 32));

-- A warp takes registers 256 at a time, from one partition of the SM.
CREATE MACRO blocks_by_registers(sm, threads, registers) AS floor(
  floor(sm['registers'] / sm['partitions'] / (256 * ceil(registers / 8))) * sm['partitions'] / ceil(threads / 32));

-- `configured` is the driver's split between shared memory and cache. Where that is unknown, or too small
-- to be true, the SM has all that it can have.
CREATE MACRO blocks_by_shared(sm, bytes, configured) AS floor(
  if(configured >= greatest(1, bytes + sm['reserved_bytes']), configured, sm['shared_bytes'])
  / (sm['shared_unit'] * ceil((bytes + sm['reserved_bytes']) / sm['shared_unit'])));

-- NULL for a launch that could not have run.
CREATE MACRO occupancy_of(sm, threads, registers, bytes, configured) AS
CASE WHEN threads BETWEEN 1 AND 1024 AND registers >= 0 AND bytes >= 0 THEN
  nullif(least(sm['blocks'], blocks_by_warps(sm, threads), blocks_by_registers(sm, threads, registers),
               blocks_by_shared(sm, bytes, configured)) * ceil(threads / 32) / sm['warps'], 0)
END;
