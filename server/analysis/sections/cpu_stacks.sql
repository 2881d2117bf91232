-- title: CPU stacks
-- answers: How many CPU samples has each whole stack?
-- manual: stacks.md#whole-stacks
-- empty: the session has no CPU samples
-- uses: sampled_stacks, stack_texts
-- columns:
--   samples  count
--   cpu_ns?  duration  Time
--   state?   text
--   frames   name
--
-- For flame graphs. Equal stacks of different processes are one row, and so are the samples that have no stack.
SELECT sum(samples)::BIGINT AS samples, sum(cpu_ns)::BIGINT AS cpu_ns, state, frames
FROM sampled_stacks LEFT JOIN stack_texts('sampled_stacks') USING (process, stack)
GROUP BY state, frames
ORDER BY samples DESC, frames, state
