-- uses: counted, stalls
SELECT rank, process, thread, saving_ns, start_ns,
  format('{} made the host wait ({}).', counted(calls, 'blocking memset', 'blocking memsets'), blocked) AS evidence,
  'Use cudaMemsetAsync, or clear the memory in the kernel that writes it.' AS fix
FROM stalls WHERE rule = 'cuda_memset_sync'
