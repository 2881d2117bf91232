-- The timeline without start-up. Advice is about this.
-- uses: timeline, with_first_step
CREATE VIEW steady_work AS
SELECT * EXCLUDE (first_step_ns) FROM with_first_step('timeline') WHERE start_ns >= first_step_ns
