-- The first work on a stream after it was told to wait for an event. A source with no records of such
-- waits has only the calls, and then it is the calling thread's next launch.
-- uses: all_work, launch_calls
CREATE TABLE awaiting_work AS
WITH work AS MATERIALIZED (
  SELECT process, stream, thread, correlation, call_start_ns
  FROM all_work JOIN launch_calls USING (session, process, correlation)
), waits AS (
  FROM main.syncs WHERE kind = 'stream_wait_event'
), calls AS (
  FROM main.api_calls WHERE name LIKE '%StreamWaitEvent%' AND process NOT IN (SELECT process FROM waits)
)
SELECT work.process, work.correlation, true AS awaits
FROM waits ASOF JOIN work
  ON work.process = waits.process AND work.stream = waits.stream AND waits.start_ns <= call_start_ns
UNION
SELECT work.process, work.correlation, true
FROM calls ASOF JOIN work
  ON work.process = calls.process AND work.thread = calls.thread AND calls.start_ns <= call_start_ns
