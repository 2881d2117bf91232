-- The kernels of one collective on all of its ranks, matched as the `ranks` report matches them.
-- uses: collective_calls, collective_waits
WITH calls AS MATERIALIZED (
  SELECT meeting, waited_ns, concat('stream.', as_recorded.process, '.', device, '.', stream, '.') AS track, rank,
         as_recorded.start_ns AS start_ns, as_recorded.duration_ns AS duration_ns
  FROM collective_calls c JOIN collective_waits ON id = c.rowid)
SELECT track, start_ns, duration_ns, rank, waited_ns
FROM calls
WHERE meeting IN (SELECT meeting FROM calls WHERE track = {track} AND start_ns >= {from} AND start_ns < {until})
ORDER BY rank, track, start_ns
