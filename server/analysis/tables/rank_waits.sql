-- For each rank's GPU: how long it waited, for which rank most, and how long the others waited for it.
-- uses: collective_members
CREATE MACRO rank_waits(source) AS TABLE
WITH by_peer AS (
  SELECT c.host, c.rank, c.device, peer.rank AS peer_rank, sum(waited_ns) AS waited_ns
  FROM query_table(source) c JOIN collective_members peer ON member = waited_for
  WHERE chosen GROUP BY ALL
), chief_peers AS (
  SELECT host, rank, device,
         if(2 * max(waited_ns) > sum(waited_ns), arg_max_null(peer_rank, waited_ns), NULL) AS waited_for
  FROM by_peer GROUP BY ALL
), totals AS (
  SELECT host, rank, device, count(*) AS collectives, count(waited_ns) AS matched,
         sum(waited_ns)::BIGINT AS waited_ns, count(*) FILTER (came_last) AS times_last,
         sum(delayed_ns)::BIGINT AS delayed_others_ns, arg_max(start_ns, delayed_ns) AS worst_ns,
         if(count(sequence) = count(*) AND bool_or(is_pairwise) IS NOT true, 'sequence numbers', 'order of kernels')
           AS matched_by
  FROM query_table(source) WHERE chosen GROUP BY host, rank, device
)
SELECT t.*, waited_for
FROM totals t LEFT JOIN chief_peers p ON (t.host, t.rank, t.device) IS NOT DISTINCT FROM (p.host, p.rank, p.device)
