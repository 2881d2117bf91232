-- answers: Why did the GPU wait, and where was the host?
-- manual: #idle
-- empty: no GPU had a gap, or no GPU work has a start time
-- offered: 40
-- timeline: time, longest_start_ns, max_ns
-- columns:
--   share             share     Time
--   total_ns          duration
--   count             count
--   max_ns            duration
--   longest_start_ns  time
--   cause             text
--   call              text
--   range             name
--
-- The time in which a GPU ran nothing, by cause and by where the host was.
SELECT share_of(sum(gap_ns)) AS share, sum(gap_ns) AS total_ns, count(*) AS count, max(gap_ns) AS max_ns,
       arg_max(idle_from_ns, gap_ns) AS longest_start_ns, cause, host_call AS call, host_range AS range
FROM gaps
GROUP BY cause, host_call, host_range
ORDER BY total_ns DESC, cause, call, range
