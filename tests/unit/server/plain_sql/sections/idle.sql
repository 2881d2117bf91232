-- uses: gaps
SELECT share_of(sum(gap_ns)) AS share, sum(gap_ns) AS total_ns, count(*) AS count, max(gap_ns) AS max_ns,
       arg_max(idle_from_ns, (gap_ns, -idle_from_ns)) AS longest_start_ns, cause, host_call AS call, host_range AS range
FROM gaps
GROUP BY cause, host_call, host_range
ORDER BY total_ns DESC, cause, call, range
