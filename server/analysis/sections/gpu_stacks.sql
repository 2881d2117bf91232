-- title: GPU stacks
-- answers: How much GPU time did each whole stack launch?
-- manual: stacks.md#whole-stacks
-- empty: no launch has a stack. Record with run --stacks, or import a trace that has stacks
-- uses: stack_texts, stack_times
-- columns:
--   gpu_ns    duration  GPU time
--   launches  count
--   frames    name
--
-- For flame graphs. Equal stacks of different processes are one row, and so is the work that has no stack.
SELECT sum(gpu_ns)::BIGINT AS gpu_ns, sum(launches)::BIGINT AS launches, frames
FROM stack_times LEFT JOIN stack_texts('stack_times') USING (process, stack)
WHERE EXISTS (FROM stack_times WHERE stack IS NOT NULL)
GROUP BY frames
ORDER BY gpu_ns DESC NULLS LAST, frames
