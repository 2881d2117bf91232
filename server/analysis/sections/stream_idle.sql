-- answers: Why was each stream empty?
-- manual: #idle
-- empty: no stream had a gap, or no GPU work has a start time
-- worst: total_ns DESC, max_ns DESC
-- keeps: The most idle streams
-- timeline: rank
-- uses: derived.stream_idle_causes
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
SELECT rank, process, device, stream, cause, total_ns, count, max_ns, longest_range
FROM derived.stream_idle
ORDER BY rank, process, device, stream, total_ns DESC, cause
