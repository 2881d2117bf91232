-- answers: Why did the GPU wait, and where was the host?
-- manual: #idle
-- empty: no GPU had a gap, or no GPU work has a start time
-- offered: 40
-- timeline: time, start_ns=longest_start_ns, duration_ns=max_ns, process=longest_process
-- uses: derived.idle_causes, idle_places, percent_text
-- columns:
--   share             share     Time
--   total_ns          duration
--   count             count
--   max_ns            duration
--   longest_start_ns  time
--   cause             text
--   call              text
--   host_was_at?      text
--   range             name
--
-- The time in which a GPU ran nothing, by cause and by where the host was.
SELECT share_of(total_ns) AS share, total_ns, count, max_ns, longest_start_ns, cause, call, range, longest_process,
       place || ' (' || percent_text(place_samples / samples) || ')' AS host_was_at, file, line, function, samples::BIGINT AS samples
FROM derived.idle i
LEFT JOIN (SELECT * RENAME (cause AS its_cause, call AS its_call, range AS its_range) FROM idle_places)
  ON (its_cause, its_call, its_range) IS NOT DISTINCT FROM (cause, call, range)
ORDER BY total_ns DESC, cause, call, range
