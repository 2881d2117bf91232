-- answers: What is each kernel's theoretical occupancy, and what limits it?
-- manual: #occupancy
-- empty: no kernel has all that this needs: block size, registers, shared memory and a known NVIDIA architecture
-- offered: 30
-- timeline: kernel, name, block_size, registers, shared_bytes
-- uses: derived.kernel_shapes, kernel_labels, launch_occupancy
-- columns:
--   share?              share    Time
--   count               count
--   occupancy?          percent
--   limiter?            text
--   waves?              ratio
--   block_size?         id       Block
--   registers?          id
--   shared_bytes?       bytes    Shared
--   better_block_size?  id       Better block
--   better_occupancy?   percent  Would have
--   label               name     Kernel
--
-- Theoretical occupancy, for each kernel and way of launching it.
SELECT share, total_ns, count, occupancy, limiter, waves,
       block_size, registers, shared_bytes, blocks_per_sm, better_block_size, better_occupancy, better_registers,
       blocks_by_sm, blocks_by_warps, blocks_by_registers, blocks_by_shared_memory, label, name
FROM (SELECT * EXCLUDE (host, rank, device, share, count, total_ns, queued_ns, start_ns, waves),
             sum(share) AS share, sum(count) AS count,
             sum(total_ns) AS total_ns, arg_max(waves, (coalesce(total_ns, 0), waves)) AS waves
      FROM launch_occupancy('derived.kernel_shapes') GROUP BY ALL)
JOIN kernel_labels USING (name)
ORDER BY total_ns DESC NULLS LAST, name, block_size, registers, shared_bytes, occupancy
