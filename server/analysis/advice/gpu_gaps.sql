-- Gaps of a millisecond or more, which no cheaper launch would close. Those in calls that another rule reports
-- are left to it.
-- uses: counted, derived.gap_evidence, hot_allocators, stalls, time_text
WITH places AS (
  SELECT host, rank, device, sum(number) AS number, sum(idle_ns) AS idle_ns, max(longest_ns) AS longest_ns,
         arg_max(start_ns, (longest_ns, -start_ns)) AS start_ns, 2 * sum(loading_ns) >= sum(idle_ns) AS loads_data,
         any_value(cause) AS cause,
         bool_or(cause IN ('host_late', 'sync') AND regexp_matches(concat(host_range), '(?i)data.?load')) AS is_in_loader,
    CASE
      WHEN g.cause = 'stream_wait' THEN 'the next work waited for another stream or GPU'
      WHEN g.cause = 'unknown' THEN 'the next work has no launch record to tell why'
      WHEN g.cause = 'queued' THEN 'the next work was already queued, so the GPU may have run work that was not recorded'
      WHEN g.cause = 'sync' THEN 'the host had just waited in ' || host_call || coalesce(' under ' || host_range, '')
      ELSE coalesce('the host was in ' || nullif(concat_ws(' under ', host_call, host_range), ''),
                    'the host was late, and no one range or call explains it')
    END AS place
  FROM derived.long_gaps g
  ANTI JOIN (SELECT process, unnest(call_names) AS host_call FROM stalls) USING (process, host_call)
  WHERE NOT (is_allocating AND process IN (SELECT process FROM hot_allocators))
  GROUP BY host, rank, device, place
)
SELECT rank, sum(idle_ns) AS saving_ns, arg_max(start_ns, longest_ns) AS start_ns,
  format('No recorded work ran in {} of 1 ms or more, the longest {}. For {} of that idle time, {}.',
         counted(sum(number), 'gap', 'gaps'), time_text(max(longest_ns)), time_text(max(idle_ns)),
         arg_max(place, idle_ns)) AS evidence,
  CASE
    WHEN arg_max(loads_data, idle_ns) OR arg_max(is_in_loader, idle_ns)
      THEN 'Load data ahead of the GPU: more loader workers, prefetching, and lighter work for each sample.'
    WHEN arg_max(cause, idle_ns) IN ('host_late', 'sync')
      THEN 'Shorten the host''s work there, or do it while the GPU runs. If it is start-up, leave it out '
           'with --from. --section idle lists the places; NVTX ranges or run --pytorch name more of them.'
    WHEN arg_max(cause, idle_ns) = 'unknown'
      THEN 'Record the host''s calls too, as kernwire run does, to see what the GPU waited for.'
    ELSE 'Check whether another process shares the GPU, another GPU holds it up, or records are missing.'
  END AS fix
FROM places
GROUP BY host, rank, device
