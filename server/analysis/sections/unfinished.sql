-- title: In the middle of
-- answers: What was each process in the middle of when recording ended?
-- empty: everything that began has ended
-- worst: start_ns
-- keeps: What began earliest
-- timeline: event, start_ns, name, thread, stream
-- uses: chosen_calls
-- columns:
--   process   id
--   kind      text
--   thread    id
--   stream    id
--   start_ns  time
--   name      name
SELECT process, kind, thread, stream, start_ns, name
FROM (
  SELECT process, 'range' AS kind, thread, start_ns, name FROM ranges WHERE unfinished
  UNION ALL BY NAME
  SELECT process, 'call' AS kind, thread, start_ns, name FROM api_calls WHERE unfinished
  UNION ALL BY NAME
  SELECT process, 'kernel' AS kind, stream, start_ns, correlation, short_name AS name FROM kernels WHERE unfinished
  UNION ALL BY NAME
  SELECT process, 'copy' AS kind, stream, start_ns, correlation, direction AS name FROM memcpys WHERE unfinished
  UNION ALL BY NAME
  SELECT process, 'memset' AS kind, stream, start_ns, correlation FROM memsets WHERE unfinished
)
ORDER BY process, thread NULLS LAST, start_ns NULLS LAST, correlation
