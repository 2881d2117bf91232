-- Of 30 equal parts of a GPU's time, those in which it idled for more than half.
WITH pieces AS (
  SELECT g.host, g.rank, g.device, t.start_ns AS first_ns, span_ns / 30 AS part_ns,
         idle_from_ns - first_ns AS from_ns, from_ns + gap_ns AS to_ns,
         unnest(range(floor(from_ns / part_ns)::BIGINT, ceil(to_ns / part_ns)::BIGINT)) AS part
  FROM gaps g JOIN gpu_totals t ON (g.host, g.rank, g.device) IS NOT DISTINCT FROM (t.host, t.rank, t.device)
  WHERE span_ns > 0
), parts AS (
  SELECT host, rank, device, first_ns, part_ns, part,
         sum(least(to_ns, (part + 1) * part_ns) - greatest(from_ns, part * part_ns)) AS idle_ns
  FROM pieces GROUP BY ALL HAVING idle_ns > part_ns / 2
)
SELECT rank, sum(idle_ns) AS saving_ns, min(first_ns + part * part_ns) AS start_ns,
  format('The GPU was less than half busy in {} of 30 equal parts of its time, and {:.0f}% busy in those.',
         count(*), greatest(0, 100 - 100 * sum(idle_ns) / sum(part_ns))) AS evidence,
  'Give it more work at a time, such as a larger batch. --section idle says what it waited for.' AS fix
FROM parts
GROUP BY host, rank, device
