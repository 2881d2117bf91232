-- The stacks that a finding may be about. `subject` is the finding's kernel if it has one, and otherwise its rule.
-- uses: allocating_calls, derived.gap_evidence, derived.kernel_evidence, hot_allocators, stack_times, stalling_calls, stalls
CREATE VIEW suspects AS
SELECT rule AS subject, rank, process, thread, stack, call, calls, blocked_ns AS weight FROM stalling_calls
UNION ALL BY NAME
SELECT 'hot_allocations' AS subject, rank, process, stack, taken + freed AS calls, total_ns AS weight FROM allocating_calls
UNION ALL BY NAME
SELECT 'exposed_copies' AS subject, rank, process, stack, number AS calls, exposed_ns AS weight FROM derived.exposed_copies
UNION ALL BY NAME
SELECT 'launch_bound' AS subject, rank, process, stack, idle_ns AS weight FROM derived.late_launches
UNION ALL BY NAME
SELECT kernel AS subject, rank, process, stack, launches AS calls, gpu_ns AS weight FROM stack_times
UNION ALL BY NAME
-- Without the gaps that advice/gpu_gaps.sql leaves to other rules.
SELECT 'gpu_gaps' AS subject, rank, process, stack, calls, weight, is_sampled
FROM (SELECT rank, process, host_call, is_allocating, stack, number AS calls, idle_ns AS weight, NULL AS is_sampled FROM derived.long_gaps
      UNION ALL SELECT rank, process, host_call, is_allocating, stack, samples, samples, true FROM derived.long_gap_samples)
ANTI JOIN (SELECT process, unnest(call_names) AS host_call FROM stalls) USING (process, host_call)
WHERE NOT (is_allocating AND process IN (SELECT process FROM hot_allocators))
