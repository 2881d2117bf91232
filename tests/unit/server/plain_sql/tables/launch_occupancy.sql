-- One row for each GPU, kernel and way of launching it, grids apart. `waves` is of the grid that took the
-- most time, and `queued_ns` is the time of the launches that had more blocks than fit at once.
-- uses: without_overlaps
CREATE MACRO launch_occupancy(source) AS TABLE
WITH by_grid AS (
  SELECT host, rank, device, name, is_communication, block_x::DOUBLE * block_y * block_z AS threads, registers,
         shared_bytes, configured_shared_bytes, occupancy, grid_x::DOUBLE * grid_y * grid_z AS blocks,
         count(*) AS count, sum(counted_ns) AS total_ns, max(duration_ns) AS max_ns,
         arg_max(start_ns, duration_ns) AS start_ns
  FROM without_overlaps(source) GROUP BY ALL
), with_waves AS (
  SELECT *, if(registers IS NULL OR shared_bytes IS NULL, NULL,
               round(occupancy * sm['warps'] / ceil(threads / 32))) AS resident,
         blocks / nullif(resident * sm_count, 0) AS waves, share_of(total_ns) AS share
  FROM by_grid LEFT JOIN snapshot.sms USING (host, device)
), launches AS (
  SELECT host, rank, device, name, is_communication, threads, registers, shared_bytes, configured_shared_bytes,
         occupancy, if(resident IS NOT NULL, sm, NULL) AS sm, resident, sum(count) AS count, sum(total_ns) AS total_ns,
         arg_max(waves, (coalesce(total_ns, 0), blocks)) AS waves, sum(total_ns) FILTER (waves > 1) AS queued_ns,
         arg_max(start_ns, max_ns) AS start_ns, sum(share) AS share
  FROM with_waves WHERE occupancy IS NOT NULL GROUP BY ALL
), limits AS (
  SELECT *, sm['blocks'] AS by_sm, blocks_by_warps(sm, threads) AS by_warps,
         blocks_by_registers(sm, threads, registers) AS by_registers,
         blocks_by_shared(sm, shared_bytes, configured_shared_bytes) AS by_shared,
         -- The driver fits its split to the other limits. It is a limit itself only where it is below them.
         if(by_shared < least(by_sm, by_warps, by_registers), configured_shared_bytes, NULL) AS split
  FROM launches
), improved AS (
  SELECT *,
    nullif(concat_ws(', ',
      if(occupancy < 1 AND by_registers = resident, 'registers', NULL),
      if(occupancy < 1 AND blocks_by_shared(sm, shared_bytes, split) = resident, 'shared memory', NULL),
      if(occupancy < 1 AND least(by_sm, by_warps) = resident, 'block size', NULL)), '') AS limiter,
    -- The highest occupancy, and of the sizes that have it, the nearest.
    list_max(list_filter(list_transform(range(32, 1025, 32), lambda size: {
      'occupancy': if(256 * ceil(registers / 8) * 4 * ceil(size / 128) <= sm['registers_per_block'],
                      occupancy_of(sm, size, registers, shared_bytes, split), NULL),
      'nearness': -abs(size - threads), 'size': size}), lambda tried: tried['occupancy'] > occupancy)) AS best
  FROM limits
)
SELECT host, rank, device, name, is_communication, share, count, total_ns, queued_ns, start_ns, occupancy, limiter, waves,
       try_cast(threads AS BIGINT) AS block_size, registers, shared_bytes, try_cast(resident AS BIGINT) AS blocks_per_sm,
       -- Communication kernels keep to a few SMs on purpose.
       if(is_communication, NULL, best['size']) AS better_block_size,
       if(is_communication, NULL, best['occupancy']) AS better_occupancy,
       if(limiter = 'registers' AND NOT is_communication, nullif(try_cast(8 * floor(
         sm['registers'] / sm['partitions'] / ceil((resident + 1) * ceil(threads / 32) / sm['partitions']) / 256)
         AS BIGINT), 0), NULL) AS better_registers,
       try_cast(by_sm AS BIGINT) AS blocks_by_sm, try_cast(by_warps AS BIGINT) AS blocks_by_warps,
       try_cast(if(isinf(by_registers), by_sm, by_registers) AS BIGINT) AS blocks_by_registers,
       try_cast(if(isinf(by_shared), by_sm, by_shared) AS BIGINT) AS blocks_by_shared_memory
FROM improved
