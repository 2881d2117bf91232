-- From the end of each break to the end of the next, for each process of that rank.
-- uses: breaks, gpu_users
SELECT session, process, NULL::BIGINT, b.end_ns, lead(b.end_ns) OVER (PARTITION BY session, process ORDER BY b.end_ns) - 1, b.end_ns
FROM breaks b JOIN (SELECT DISTINCT session, process, host, rank FROM gpu_users) u
  ON (u.host, u.rank) IS NOT DISTINCT FROM (b.host, b.rank)
