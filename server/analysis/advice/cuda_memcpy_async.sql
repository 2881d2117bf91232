-- uses: counted, stalls
SELECT rank, process, thread, saving_ns, start_ns,
  format('{}{} used pageable memory, and so blocked the host ({}).',
         counted(calls, 'asynchronous copy', 'asynchronous copies'),
         coalesce(' of ' || format_bytes(bytes) || ' in all', ''), blocked) AS evidence,
  'Copy through pinned memory (cudaMallocHost; in PyTorch, pin_memory=True and non_blocking=True), and read '
  'results back only when they are needed.' AS fix
FROM stalls WHERE rule = 'cuda_memcpy_async'
