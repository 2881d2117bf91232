-- From the start of each window to the start of the next.
SELECT session, process, NULL::BIGINT, start_ns, lead(start_ns) OVER (PARTITION BY session, process ORDER BY start_ns) - 1, start_ns
FROM main.windows
