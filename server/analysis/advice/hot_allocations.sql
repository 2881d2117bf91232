-- uses: counted, host_idle, hot_allocators, time_text
SELECT rank, process, least(total_ns, idle_ns) AS saving_ns, start_ns,
  format('Between launches, memory was allocated {} and freed {}, which took {}. The slowest call was {}.',
         counted(taken, 'time', 'times'), counted(freed, 'time', 'times'), time_text(total_ns), slowest) AS evidence,
  'Allocate once and reuse the memory, or take it from a pool with cudaMallocAsync. Freeing also waits for the GPU.' AS fix
FROM hot_allocators JOIN (SELECT process, idle_ns FROM host_idle) USING (process)
