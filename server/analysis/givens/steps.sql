-- uses: steps
SELECT session, process, NULL::BIGINT, start_ns, start_ns + host_ns - 1, step FROM steps WHERE host_ns > 0
