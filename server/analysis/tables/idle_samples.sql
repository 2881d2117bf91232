-- The CPU samples of a thread that was late with a launch, by the cause of that idle time and by stack.
-- uses: derived.idle_causes
CREATE VIEW idle_samples AS FROM derived.idle_samples
