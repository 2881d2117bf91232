-- What engine/memory_blocks.cc reads: frees (-1), allocations (1), the instants that a filter chose (0), and the ends
-- of pauses (2). It makes a table of the blocks that were allocated while recording, summed up by process, device and
-- `kind_number`, with the columns of the section `memory`.
-- uses: chosen_instants, memory_kinds, resumptions
SELECT process, time_ns, role::BIGINT, device, kind_number,
       -- CUDA may report a free under another device than the allocation's. PyTorch does not.
       if((SELECT bool_or(format = 'kineto') FROM sessions), device, NULL), address, bytes,
       (getvariable('is_filtered') IS NOT NULL)::BIGINT
FROM (
  SELECT process, time_ns, if(operation = 'free', -1, 1) AS role, device, memory_kind, address, bytes
  FROM main.allocations WHERE operation IN ('allocate', 'free')
  UNION ALL BY NAME SELECT *, 0 AS role FROM chosen_instants WHERE getvariable('is_filtered') IS NOT NULL
  UNION ALL BY NAME SELECT process, resumed_ns AS time_ns, 2 AS role FROM resumptions
) LEFT JOIN memory_kinds USING (memory_kind)
ORDER BY process, time_ns, role
