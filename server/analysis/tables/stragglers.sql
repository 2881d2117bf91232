-- The GPUs that keep the others waiting, by more than chance explains. docs/communication.md gives the three tests.
-- uses: collective_members, steady_collectives, steady_totals, time_text
CREATE TABLE stragglers AS
WITH calls AS NOT MATERIALIZED (
  FROM steady_collectives WHERE waited_ns IS NOT NULL
), habits AS MATERIALIZED (
  SELECT member, count(*) AS n, sum(delayed_ns) AS delay_ns, avg(lateness_ns) AS mean_ns, stddev_samp(lateness_ns) AS spread_ns,
         -- A fifth of the third longest delay.
         max(delayed_ns, 3)[3] / 5 AS notable_ns
  FROM calls WHERE NOT is_pairwise GROUP BY member
), suspects AS MATERIALIZED (
  FROM habits, (SELECT sum(delay_ns) AS all_delay_ns, count(*) AS members FROM habits)
  WHERE notable_ns > 0 AND delay_ns >= 2 * (all_delay_ns - delay_ns) / nullif(members - 1, 0)
), spikes AS (
  SELECT member, count(*) FILTER (lateness_ns >= 2.5 * notable_ns) AS very_late,
         count(*) FILTER (lateness_ns >= notable_ns) - very_late AS late, count(*) FILTER (lateness_ns <= -notable_ns) AS early,
         count(*) - very_late - late - early AS on_time
  FROM calls JOIN suspects USING (member) WHERE NOT is_pairwise GROUP BY member
), late_ones AS (
  SELECT member, delay_ns AS saving_ns, '' AS cause
  FROM suspects JOIN spikes USING (member)
  -- Student's t, with a limit that is strict for few collectives.
  WHERE mean_ns >= (3.5 + 15 / (n - 1)) * spread_ns / sqrt(n)
     OR (very_late >= 3 + 2 * late + 6 * early AND on_time >= greatest(3, n / 3)
         AND delay_ns >= (SELECT max(recorded_ns) / 20 FROM steady_totals))
), stages AS MATERIALIZED (
  -- In a pipeline every stage waits for the one before, so waiting alone shows no slow stage.
  SELECT member, sum(delayed_ns) AS delay_ns, count(*) AS n, any_value(compute_ns) AS work_ns
  FROM calls JOIN collective_members m USING (member)
  JOIN steady_totals t ON (t.host, t.rank, t.device) IS NOT DISTINCT FROM (m.host, m.rank, m.device)
  WHERE is_pairwise GROUP BY member
), compared_stages AS (
  -- The median of the other stages.
  SELECT stages.*, if(works[middle] < work_ns, works[middle], works[middle + 1]) AS usual_ns
  FROM stages, (SELECT list(work_ns ORDER BY work_ns) AS works, (count(*) + 1) // 2 AS middle FROM stages)
), slow_stages AS (
  SELECT member, least(delay_ns, work_ns - usual_ns) AS saving_ns,
         format(' It computed for {}, while the median of the others was {}.', time_text(work_ns), time_text(usual_ns)) AS cause
  FROM compared_stages WHERE n >= 3 AND work_ns >= 1.25 * usual_ns
)
SELECT host, rank, device, saving_ns, cause
FROM (FROM late_ones UNION ALL FROM slow_stages) JOIN collective_members USING (member)
WHERE saving_ns > 0
