-- uses: step_marks
SELECT session, process, NULL::BIGINT, start_ns, start_ns + host_ns - 1, start_ns FROM step_marks WHERE host_ns > 0
