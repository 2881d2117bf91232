-- answers: Why was each stream empty?
-- manual: #idle
-- empty: no stream had a gap, or no GPU work has a start time
-- worst: total_ns DESC, max_ns DESC
-- keeps: The most idle streams
-- timeline: rank
-- columns:
--   rank           id
--   process        id
--   device         id
--   stream         id
--   cause          text
--   total_ns       duration
--   count          count
--   max_ns         duration
--   longest_range  name
--
-- The time in which a stream was empty, by cause. Other streams may have kept its GPU busy.
SELECT rank, process, device, stream, cause, sum(gap_ns) AS total_ns, count(*) AS count, max(gap_ns) AS max_ns,
       arg_max_null(host_range, gap_ns) AS longest_range
FROM with_causes('stream_gaps')
GROUP BY rank, process, device, stream, cause
ORDER BY rank, process, device, stream, total_ns DESC, cause
