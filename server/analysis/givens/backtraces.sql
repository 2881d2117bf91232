-- uses: backtrace_calls
SELECT session, process, name, start_ns, start_ns + duration_ns, duration_ns FROM backtrace_calls
