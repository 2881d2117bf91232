-- Adds `fills`: whether `total_ns` is half of the time that was recorded from `first_ns` to `last_ns`.
-- uses: window_gaps
CREATE MACRO with_fill(source) AS TABLE
SELECT s.*, 2 * total_ns >= last_ns - first_ns - coalesce(b.paused_so_far_ns, 0) + coalesce(a.paused_so_far_ns, 0) AS fills
FROM query_table(source) s
ASOF LEFT JOIN window_gaps a ON a.session = s.session AND a.process = s.process AND first_ns >= a.paused_ns
ASOF LEFT JOIN window_gaps b ON b.session = s.session AND b.process = s.process AND last_ns >= b.resumed_ns
