-- uses: counted, stalls, time_text
SELECT rank, process, thread, saving_ns, start_ns,
  format('The host waited for the GPU {} between launches ({}), which left the GPU without work for up to {}.',
         counted(calls, 'time', 'times'), blocked, time_text(idle_ns)) AS evidence,
  'Wait only where a result is needed, and as late as you can; order streams with events. In PyTorch, '
  '.item(), .cpu(), printing a tensor and copies without non_blocking=True all wait.' AS fix
FROM stalls WHERE rule = 'cuda_api_sync'
