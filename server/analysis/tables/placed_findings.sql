-- Gives each finding the line of the user's code that weighs most in it, and a sentence that says so. CPU samples say
-- what the host did in a gap, so they come before the launch that ended it.
-- only_if: EXISTS (FROM stored.stacks)
-- uses: counted, finding_places, function_text, numbered_frames, stack_sites, suspects, time_text, worst_findings
INSERT INTO finding_places
WITH blamed AS MATERIALIZED (
  SELECT rule, s.*
  FROM worst_findings f
  JOIN suspects s ON subject = coalesce(kernel, rule) AND s.rank IS NOT DISTINCT FROM f.rank
    AND coalesce(s.process = f.process, true) AND coalesce(s.thread = f.thread, true)
), sites AS (
  SELECT rule, file, line, function, place, is_backward, is_own, is_sampled, sum(calls) AS calls, sum(weight) AS weight,
         sum(sum(calls)) OVER (PARTITION BY rule, is_sampled) AS all_calls,
         arg_max({'process': process, 'stack': stack, 'site_depth': depth, 'call': call}, (weight, process, stack, call)) AS chief
  FROM blamed LEFT JOIN stack_sites('blamed') USING (process, stack)
  GROUP BY rule, file, line, function, place, is_backward, is_own, is_sampled
), best AS MATERIALIZED (
  SELECT * EXCLUDE (chief), chief.* FROM sites WHERE is_own
  QUALIFY row_number() OVER (PARTITION BY rule ORDER BY is_sampled NULLS LAST, weight DESC, place, file, is_backward) = 1
), callees AS (
  -- What that line called, by its name in Python.
  SELECT rule, arg_max(function_text(regexp_replace(k.function, '^.*THPVariable_', '')), depth) AS callee
  FROM numbered_frames('best') JOIN best USING (process, stack) JOIN snapshot.symbols k USING (process, frame)
  WHERE depth < site_depth AND (language = 'python' OR contains(k.function, 'THPVariable_'))
  GROUP BY rule
)
SELECT rule, file, line, function,
  CASE
    WHEN is_sampled THEN format('In those gaps the host was at {} in {:,} of {}.', site, calls::BIGINT, counted(all_calls, 'sample', 'samples'))
    WHEN rule LIKE 'cuda_%' THEN format('{}() at {} blocked {}, for {}.', coalesce(callee, call), site, counted(calls, 'time', 'times'), time_text(weight))
    WHEN rule = 'hot_allocations' THEN format('{:,} of those calls, which took {}, came from {}.', calls::BIGINT, time_text(weight), site)
    WHEN rule = 'exposed_copies' THEN format('{} came from {}.', counted(calls, 'copy', 'copies'), site)
    WHEN rule = 'gpu_gaps' THEN format('{} ({}) ended with a launch from {}, so look at what runs before that.', counted(calls, 'gap', 'gaps'), time_text(weight), site)
    WHEN rule = 'launch_bound' THEN format('The GPU waited longest for the launches from {}.', site)
    WHEN calls = all_calls THEN format('That kernel is launched from {}.', site)
    ELSE format('{:,} of that kernel''s {} came from {}.', calls::BIGINT, counted(all_calls, 'launch', 'launches'), site)
  END AS sentence
FROM (SELECT *, if(is_backward AND site_depth IS NULL, 'the backward pass of ', '') || place AS site FROM best) LEFT JOIN callees USING (rule)
