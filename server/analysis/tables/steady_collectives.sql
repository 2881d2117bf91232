-- The matched collectives, less those of start-up, in which ranks wait for each other to load.
-- uses: matched_collectives, with_first_step
CREATE VIEW steady_collectives AS
SELECT * EXCLUDE (first_step_ns) FROM with_first_step('matched_collectives') WHERE start_ns >= first_step_ns
