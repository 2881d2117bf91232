-- Whose ranges an autograd thread's nest in: the other thread with the most. Several would overlap.
-- uses: autograd_threads
CREATE TABLE backward_callers AS
SELECT process, thread, caller
FROM autograd_threads JOIN (
  SELECT process, mode(thread) AS caller FROM main.ranges ANTI JOIN autograd_threads USING (process, thread)
  WHERE kind NOT LIKE 'python%' GROUP BY process) USING (process)
WHERE is_alone
