-- The stack of the chosen call, or of the call that launched the chosen work, innermost first. In a backward pass, the
-- frames of its forward operator follow.
WITH own AS (
  SELECT process, stack FROM chosen_event WHERE stack IS NOT NULL
  UNION ALL
  (SELECT process, stack FROM api_calls
   WHERE stack IS NOT NULL AND (process, correlation) IN (SELECT process, correlation FROM chosen_event WHERE stack IS NULL)
   ORDER BY start_ns LIMIT 1)),
both_stacks AS (
  SELECT process, stack, false AS is_forward FROM own
  UNION ALL SELECT process, forward_stack, true FROM own JOIN stacks USING (process, stack))
SELECT is_forward, function, file, line, library FROM both_stacks JOIN frames USING (process, stack) ORDER BY is_forward, depth
