-- answers: What is each process of a running session in the middle of?
-- empty: nothing is open, or the session has ended
-- columns:
--   process   id
--   rank      id
--   kind      text
--   thread    id
--   device    id
--   stream    id
--   launches  count
--   start_ns  time
--   open_ns   duration  Open for
--   name      name
SELECT process, rank, kind, thread, device, stream, launches, start_ns, until_ns - start_ns AS open_ns, name
FROM snapshot.open_work JOIN (SELECT process, rank FROM processes) USING (process)
WHERE kind <> 'withheld'
ORDER BY rank, process, kind <> 'range', thread, device, stream, start_ns, version
