-- For each rank's GPU: how long it waited, for which rank most, and how long the others waited for it. The source has
-- rows of `collective_waits`.
-- uses: collective_members
CREATE MACRO rank_waits(source) AS TABLE
WITH pairs AS MATERIALIZED (
  SELECT member, waited_for AS peer, count(*) AS collectives, count(waited_ns) AS matched, sum(waited_ns) AS waited_ns,
         count(*) FILTER (came_last) AS times_last, sum(delayed_ns) AS delayed_others_ns,
         max(delayed_ns) AS longest_delay_ns, arg_max(start_ns, delayed_ns) AS worst_ns,
         bool_and(is_numbered AND is_pairwise IS NOT true) AS is_by_sequence
  FROM query_table(source) WHERE chosen GROUP BY member, waited_for
), by_peer AS (
  SELECT p.member, m.rank AS peer_rank, sum(waited_ns) AS waited_ns
  FROM pairs p JOIN collective_members m ON m.member = peer GROUP BY ALL
), chief_peers AS (
  SELECT member, if(2 * max(waited_ns) > sum(waited_ns), arg_max_null(peer_rank, waited_ns), NULL) AS waited_for
  FROM by_peer GROUP BY ALL
), totals AS (
  SELECT member, sum(collectives)::BIGINT AS collectives, sum(matched)::BIGINT AS matched,
         sum(waited_ns)::BIGINT AS waited_ns, sum(times_last)::BIGINT AS times_last,
         sum(delayed_others_ns)::BIGINT AS delayed_others_ns, arg_max(worst_ns, longest_delay_ns) AS worst_ns,
         if(bool_and(is_by_sequence), 'sequence numbers', 'order of kernels') AS matched_by
  FROM pairs GROUP BY member
)
SELECT host, rank, device, t.* EXCLUDE (member), waited_for
FROM totals t JOIN collective_members USING (member) LEFT JOIN chief_peers USING (member)
