-- Gaps of a millisecond or more, which no cheaper launch would close. Those in calls that another rule reports
-- are left to it.
-- uses: counted, gaps, hot_allocators, is_allocating, stalls, steady_gaps, time_text
WITH places AS (
  SELECT host, rank, device, count(*) AS number, sum(gap_ns) AS idle_ns, max(gap_ns) AS longest_ns,
         arg_max(idle_from_ns, gap_ns) AS start_ns, 2 * sum(if(is_loading, gap_ns, 0)) >= sum(gap_ns) AS loads_data,
    CASE
      WHEN cause = 'stream_wait' THEN 'the next work waited for another stream or GPU'
      WHEN cause = 'unknown' THEN 'the next work has no launch record to tell why'
      WHEN cause = 'queued' THEN 'the next work was already queued, so the GPU may have run work that was not recorded'
      WHEN cause = 'sync' THEN 'the host had just waited in ' || host_call || coalesce(' under ' || host_range, '')
      ELSE coalesce('the host was in ' || nullif(concat_ws(' under ', host_call, host_range), ''),
                    'the host was late, and no one range or call explains it')
    END AS place
  FROM steady_gaps g
  ANTI JOIN (SELECT process, unnest(call_names) AS host_call FROM stalls) USING (process, host_call)
  WHERE gap_ns >= 1000000 AND cause NOT IN ('profiler', 'migration')
    AND (is_allocating(host_call) AND process IN (SELECT process FROM hot_allocators)) IS NOT TRUE
  GROUP BY host, rank, device, place
)
SELECT rank, sum(idle_ns) AS saving_ns, arg_max(start_ns, longest_ns) AS start_ns,
  format('No recorded work ran in {} of 1 ms or more, the longest {}. For {} of that idle time, {}.',
         counted(sum(number), 'gap', 'gaps'), time_text(max(longest_ns)), time_text(max(idle_ns)),
         arg_max(place, idle_ns)) AS evidence,
  CASE
    WHEN arg_max(loads_data, idle_ns) OR regexp_matches(arg_max(place, idle_ns), '(?i)data.?load')
      THEN 'Load data ahead of the GPU: more loader workers, prefetching, and lighter work for each sample.'
    WHEN arg_max(place, idle_ns) LIKE 'the host%'
      THEN 'Shorten the host''s work there, or do it while the GPU runs. If it is start-up, leave it out '
           'with --from. --section idle lists the places; NVTX ranges or run --pytorch name more of them.'
    WHEN arg_max(place, idle_ns) LIKE '%no launch record%'
      THEN 'Record the host''s calls too, as kernwire run does, to see what the GPU waited for.'
    ELSE 'Check whether another process shares the GPU, another GPU holds it up, or records are missing.'
  END AS fix
FROM places
GROUP BY host, rank, device
