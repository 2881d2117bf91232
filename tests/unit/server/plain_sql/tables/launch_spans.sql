-- From each thread's first launch to its last, in each window and after start-up. What it does outside that
-- delays no later work that was recorded.
-- uses: steady_work
CREATE TABLE launch_spans AS
SELECT w.process, thread, any_value(rank) AS rank, min(call_start_ns) AS first_ns, max(call_start_ns) AS last_ns
FROM steady_work w ASOF LEFT JOIN main.windows r ON r.process = w.process AND call_start_ns >= r.start_ns
WHERE thread IS NOT NULL GROUP BY w.process, thread, r.start_ns
