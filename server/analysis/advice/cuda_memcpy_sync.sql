-- uses: counted, stalls
SELECT rank, process, thread, saving_ns, start_ns,
  format('{} moved {}{} while the host waited ({}).', counted(calls, 'blocking copy', 'blocking copies'),
         coalesce(format_bytes(bytes), 'data'), if(is_pageable, ', with pageable memory,', ''), blocked) AS evidence,
  'Keep data on the GPU between kernels. Move the rest with cudaMemcpyAsync, from pinned memory and on a '
  'stream of its own.' AS fix
FROM stalls WHERE rule = 'cuda_memcpy_sync'
