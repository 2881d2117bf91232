-- Chosen CPU samples by stack and state.
-- uses: derived.sampled_stacks
CREATE VIEW sampled_stacks AS FROM derived.sampled_stacks
