SELECT rank, communication_ns - overlap_ns AS saving_ns, NULL AS start_ns,
  format('Communication kernels ran for {}, and computation overlapped {:.0f}% of that. It includes waiting for other ranks.',
         time_text(communication_ns), 100 * overlap_ns / communication_ns) AS evidence,
  'Start collectives earlier, on their own stream, and wait for them later; or send less, less often. '
  '--section ranks shows how much is waiting.' AS fix
FROM gpu_totals
WHERE communication_ns > 0
