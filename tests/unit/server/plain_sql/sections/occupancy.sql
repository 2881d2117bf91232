-- uses: kernel_labels, launch_occupancy
SELECT share, total_ns, count, occupancy, limiter, waves,
       block_size, registers, shared_bytes, blocks_per_sm, better_block_size, better_occupancy, better_registers,
       blocks_by_sm, blocks_by_warps, blocks_by_registers, blocks_by_shared_memory, label, name
FROM (SELECT * EXCLUDE (host, rank, device, share, count, total_ns, queued_ns, start_ns, waves),
             sum(share) AS share, sum(count) AS count,
             sum(total_ns) AS total_ns, arg_max(waves, (coalesce(total_ns, 0), waves)) AS waves
      FROM launch_occupancy('kernels') GROUP BY ALL)
JOIN kernel_labels USING (name)
ORDER BY total_ns DESC NULLS LAST, name, block_size, registers, shared_bytes, occupancy
