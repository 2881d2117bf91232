-- Of 30 equal parts of a GPU's recorded time, those in which it lacked work for more than half. Gaps of 1 ms or
-- more count towards that, but their time is for other rules to win.
-- uses: derived.gap_evidence, pauses, steady_totals, with_first_step
WITH paused AS (
  SELECT host, rank, device, end_ns,
         sum(end_ns - start_ns) OVER (PARTITION BY host, rank, device ORDER BY end_ns)::BIGINT AS paused_ns
  FROM with_first_step('pauses') WHERE start_ns >= first_step_ns
), totals AS (
  SELECT t.host, t.rank, t.device, t.start_ns AS first_ns, (t.end_ns - t.start_ns - coalesce(max(paused_ns), 0)) / 30 AS part_ns
  FROM steady_totals t LEFT JOIN paused p ON (p.host, p.rank, p.device) IS NOT DISTINCT FROM (t.host, t.rank, t.device)
  GROUP BY t.host, t.rank, t.device, t.start_ns, t.end_ns
), wanting AS (
  SELECT g.*, coalesce(paused_ns, 0) AS paused_ns
  FROM derived.idle_cells g
  ASOF LEFT JOIN paused p ON p.host IS NOT DISTINCT FROM g.host AND p.rank IS NOT DISTINCT FROM g.rank
    AND p.device IS NOT DISTINCT FROM g.device AND g.start_ns >= p.end_ns
), pieces AS (
  -- In a small session a cell is one gap, or lies within one part. In a large one, its idle time is taken to be evenly spread.
  SELECT g.host, g.rank, g.device, start_ns, idle_ns, short_ns, part_ns, start_ns - paused_ns - first_ns AS from_ns,
         end_ns - paused_ns - first_ns AS to_ns,
         unnest(range(floor(from_ns / part_ns)::BIGINT, ceil(to_ns / part_ns)::BIGINT)) AS part
  FROM wanting g JOIN totals t ON (g.host, g.rank, g.device) IS NOT DISTINCT FROM (t.host, t.rank, t.device)
  -- One short gap must not fill half of a part.
  WHERE part_ns >= 2000000
), parts AS (
  SELECT host, rank, device, part_ns, part, min(start_ns) AS start_ns,
         sum(share * idle_ns) AS idle_ns, sum(share * short_ns) FILTER (short_ns > 0) AS short_ns
  FROM (SELECT *, (least(to_ns, (part + 1) * part_ns) - greatest(from_ns, part * part_ns)) / (to_ns - from_ns) AS share FROM pieces)
  GROUP BY ALL HAVING sum(share * idle_ns) > part_ns / 2
)
SELECT rank, sum(short_ns) AS saving_ns, min(start_ns) AS start_ns,
  format('The GPU was less than half busy in {} of 30 equal parts of its recorded time. '
         'In those parts, it had no work {:.0f}% of the time.',
         count(*), least(100, 100 * sum(idle_ns) / sum(part_ns))) AS evidence,
  'Give it more work at a time, such as a larger batch. --section idle says what it waited for.' AS fix
FROM parts
GROUP BY host, rank, device
