-- Processes that are no part of the run had a context on its GPU. At worst, each took an equal turn.
-- uses: counted, gpu_health
SELECT rank, busy_ns * avg(other_processes / (other_processes + 1)) AS saving_ns,
  min(time_ns) FILTER (other_processes > 0) AS start_ns,
  format('GPU {} was shared with up to {} outside this run, in {:,} of {}. Any work of theirs took turns with this '
         'run''s and lengthened its kernels.',
         device, counted(max(other_processes), 'process', 'processes'), count(*) FILTER (other_processes > 0),
         counted(count(*), 'reading', 'readings')) AS evidence,
  'nvidia-smi lists them. Choose a free GPU with CUDA_VISIBLE_DEVICES before you trust these times.' AS fix
FROM gpu_health WHERE other_processes BETWEEN 0 AND 1e6
GROUP BY host, rank, device, busy_ns
HAVING max(other_processes) > 0
