-- Chosen GPU work by the stack that launched it.
-- uses: derived.stack_times
CREATE VIEW stack_times AS FROM derived.stack_times
