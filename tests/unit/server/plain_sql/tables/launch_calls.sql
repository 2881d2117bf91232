-- One call for each correlation. A runtime call may share it with the driver call inside it.
CREATE VIEW launch_calls AS
SELECT session, process, correlation, min(thread) AS thread,
       arg_max(name, coalesce(duration_ns, 1::BIGINT << 62)) AS call,
       arg_max(stack, coalesce(duration_ns, 1::BIGINT << 62)) AS launch_stack,
       min(start_ns) AS call_start_ns, max(start_ns + duration_ns) AS call_end_ns
FROM main.api_calls
WHERE correlation IS NOT NULL
GROUP BY session, process, correlation
