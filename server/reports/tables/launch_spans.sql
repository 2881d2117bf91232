-- From each thread's first launch to its last. What it does outside that delays no later work.
CREATE TABLE launch_spans AS
SELECT process, thread, any_value(rank) AS rank, min(call_start_ns) AS first_ns, max(call_start_ns) AS last_ns
FROM timeline WHERE thread IS NOT NULL GROUP BY process, thread
