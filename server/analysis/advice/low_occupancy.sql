-- Kernels with blocks waiting for room, whose occupancy is at most a quarter, or at most half where
-- another block size has half as much again. Libraries trade occupancy for registers on purpose, and
-- their users can't change that.
-- uses: brief, counted, derived.kernel_evidence, kernel_labels, launch_occupancy, percent_text, time_text
WITH low AS (
  SELECT *, coalesce(better_occupancy >= 1.5 * occupancy, false) AS can_resize,
         queued_ns * (1 - occupancy / if(can_resize, better_occupancy, 0.5)) AS saving_ns
  FROM launch_occupancy('derived.steady_shapes')
  WHERE queued_ns > 0 AND limiter IS NOT NULL AND NOT is_communication AND occupancy <= if(can_resize, 0.5, 0.25)
    AND NOT regexp_matches(name, '^(maxwell|pascal|volta|turing|ampere|hopper|sm\d+)_|\b(at|cub|thrust|fbgemm_gpu)::|'
                                 'cublas|cudnn|cutlass|xmma|nvjet|flash|fmha|implicit_convolve|[dw]grad\w*_engine|fft2d_')
)
SELECT rank, sum(saving_ns) AS saving_ns, arg_max(start_ns, saving_ns) AS start_ns, arg_max(name, saving_ns) AS kernel,
  format('{} left most of each SM''s warps unused while blocks waited. The costliest is {}.',
         counted(count(DISTINCT name), 'kernel', 'kernels'),
         arg_max(format('{}, for {}: its occupancy is {}, limited by {} ({} threads of {} registers, and {:,} bytes shared)',
                        brief(label), time_text(queued_ns), percent_text(occupancy), limiter, block_size, registers,
                        shared_bytes), saving_ns)) AS evidence,
  arg_max(CASE
    WHEN can_resize THEN format('Try blocks of {} threads, which would have an occupancy of {}.', better_block_size, percent_text(better_occupancy))
    WHEN better_registers IS NOT NULL THEN
      format('Try {} registers a thread (__launch_bounds__ or -maxrregcount), so that another block fits.', better_registers)
    ELSE 'Use smaller tiles, so that more blocks fit.' END, saving_ns)
  || ' This helps only if latency limits the kernel; run --counters overview shows whether it does. '
     '--section occupancy lists every kernel.' AS fix
FROM low JOIN kernel_labels USING (name)
GROUP BY host, rank, device
