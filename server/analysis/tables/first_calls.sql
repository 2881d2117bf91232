-- uses: derived.census
CREATE TABLE first_calls AS
SELECT session, process, first_correlation FROM derived.record_bounds WHERE table_number = 1
