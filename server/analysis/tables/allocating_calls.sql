-- Allocations and frees between a thread's launches.
-- uses: derived.call_evidence
CREATE TABLE allocating_calls AS
SELECT c.*
FROM derived.allocation_cells c
ASOF JOIN derived.launch_spans s ON s.process = c.process AND s.thread = c.thread AND cell_ns >= first_ns
WHERE cell_ns <= last_ns
