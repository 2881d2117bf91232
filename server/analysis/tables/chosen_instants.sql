-- The times at which the filters have chosen to look at each pool of memory.
-- uses: chosen_calls
CREATE VIEW chosen_instants AS
SELECT process, device, memory_kind, time_ns FROM allocations
UNION ALL
SELECT process, device, 'device', time_ns FROM samples WHERE metric = 'allocator_allocated_bytes'
