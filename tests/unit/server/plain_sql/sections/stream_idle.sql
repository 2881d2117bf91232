-- uses: stream_gaps, with_causes
SELECT rank, process, device, stream, cause, sum(gap_ns) AS total_ns, count(*) AS count, max(gap_ns) AS max_ns,
       arg_max_null(host_range, gap_ns) AS longest_range
FROM with_causes('stream_gaps')
GROUP BY rank, process, device, stream, cause
ORDER BY rank, process, device, stream, total_ns DESC, cause
