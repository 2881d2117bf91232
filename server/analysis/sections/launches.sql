-- answers: Is the host ahead of the GPU?
-- manual: #launches
-- empty: no GPU work was recorded with both a start time and the call that launched it
-- offered: 50
-- timeline: api, name=call, start_ns=longest_start_ns
-- uses: derived.launch_times
-- columns:
--   rank               id
--   process            id
--   device             id
--   stream             id
--   count              count
--   call_total_ns      duration
--   call_median_ns     duration
--   call_max_ns        duration
--   delay_median_ns    duration
--   delay_max_ns       duration
--   depth_mean         number
--   depth_max          count
--   shorter_than_call  count
--   call               name
--
-- For each stream and call: the call's time, the delay from its return to the work's start, and how many
-- earlier launches were still unfinished. A graph launch is one launch.
SELECT rank, process, device, stream, count, call_total AS call_total_ns,
       round(call_median)::BIGINT AS call_median_ns, call_max AS call_max_ns,
       round(delay_median)::BIGINT AS delay_median_ns, delay_max AS delay_max_ns,
       round(depth_sum / count, 1) AS depth_mean, depth_max, shorter_than_call, call, longest_start_ns
FROM derived.launch_times
ORDER BY call_total_ns DESC, process, device, stream, call
