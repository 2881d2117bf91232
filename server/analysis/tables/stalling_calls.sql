-- Blocking calls between a thread's launches. What a thread does before its first launch or after its last delays no
-- work that was recorded.
-- uses: derived.call_evidence
CREATE TABLE stalling_calls AS
SELECT b.*
FROM derived.blocking_cells b
ASOF JOIN derived.launch_spans s ON s.process = b.process AND s.thread = b.thread AND cell_ns > first_ns
WHERE cell_ns < last_ns
