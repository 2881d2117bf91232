INSERT INTO narrowed.calls_inside
SELECT c.process, correlation >> 5, bit_or(1::BIGINT << (correlation & 31))
FROM main.api_calls c ASOF JOIN narrowed.inside i ON i.process = c.process AND i.thread = c.thread AND c.start_ns >= i.start_ns
WHERE c.start_ns < end_ns GROUP BY ALL;
SET VARIABLE knows_chosen_calls = true
