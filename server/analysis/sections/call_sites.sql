-- answers: Which lines of my code launched the GPU's work?
-- manual: stacks.md#call-sites
-- empty: no launch has a stack. Record with run --stacks, or import a trace that has stacks
-- offered: 55
-- uses: stack_sites, stack_times
-- columns:
--   share         share     Time
--   gpu_ns        duration  GPU time
--   backward_ns?  duration  Backward
--   launches      count
--   place         name
--
-- GPU time by the user's own innermost frame. The work that has no stack is one row.
SELECT share_of(sum(gpu_ns)) AS share, file, line, function, sum(gpu_ns)::BIGINT AS gpu_ns, sum(launches)::BIGINT AS launches,
       (sum(gpu_ns) FILTER (is_backward))::BIGINT AS backward_ns, library, is_own,
       coalesce(if(is_own, place, place || ' (not your code)'), 'unknown: no stack was recorded') AS place
FROM stack_times LEFT JOIN stack_sites('stack_times') s USING (process, stack)
WHERE EXISTS (FROM stack_times WHERE stack IS NOT NULL)
GROUP BY file, line, function, library, is_own, s.place
ORDER BY gpu_ns DESC NULLS LAST, place, file
