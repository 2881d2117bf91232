-- title: CPU
-- answers: Where were the host's threads, and was the GPU idle meanwhile?
-- manual: stacks.md#cpu-samples
-- empty: the session has no CPU samples
-- uses: function_text, sampled_stacks, stack_sites
-- columns:
--   share         share  Samples
--   samples       count
--   idle_samples  count  GPU idle
--   state?        text
--   innermost?    text   Chiefly in
--   place         name
--
-- Samples by the user's own innermost frame and by state. `innermost` is the function in which most of them were.
WITH leaves AS (
  SELECT function, file, line, library, is_own, place, state, leaf, sum(samples) AS samples, sum(idle_samples) AS idle_samples
  FROM sampled_stacks LEFT JOIN stack_sites('sampled_stacks') USING (process, stack) GROUP BY ALL
)
SELECT share_of(sum(samples)) AS share, function, file, line, sum(samples)::BIGINT AS samples, state,
       sum(idle_samples)::BIGINT AS idle_samples, library, is_own,
       function_text(nullif(first(leaf ORDER BY samples DESC, leaf), concat(function))) AS innermost,
       coalesce(if(is_own, place, place || ' (not your code)'), 'unknown: no stack was recorded') AS place
FROM leaves
GROUP BY function, file, line, library, is_own, leaves.place, state
ORDER BY samples DESC, place, state, file
