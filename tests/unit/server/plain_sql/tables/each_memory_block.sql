-- Each block of memory that was allocated while recording. `end_ns` is NULL for one that is live at the end. A
-- block whose free was not seen counts until its address is used again, or recording resumes after a pause.
-- uses: resumptions
CREATE TABLE each_memory_block AS
WITH events AS (
  SELECT process, device, memory_kind, time_ns, address, bytes, if(operation = 'free', -1, 1) AS sign
  FROM main.allocations WHERE operation IN ('allocate', 'free')
), slotted AS (
  -- CUDA may report a free under another device than the allocation's. PyTorch does not.
  SELECT *, if((SELECT bool_or(format = 'kineto') FROM sessions), device, NULL) AS slot_device,
         NULL::BIGINT AS slot_bytes, address AS slot
  FROM events WHERE address IS NOT NULL
  UNION ALL
  -- With no addresses, the blocks of each size form a stack, and a free takes the top one.
  SELECT *, device, coalesce(bytes, -1),
         (sum(sign) OVER (PARTITION BY process, device, memory_kind, bytes ORDER BY time_ns, sign
                          ROWS UNBOUNDED PRECEDING) + (sign < 0)::INTEGER)::BIGINT
  FROM events WHERE address IS NULL
), instants AS (
  -- Events of one instant have no order, so what counts is their balance.
  SELECT process, slot_device, slot_bytes, slot, time_ns,
         count(*) FILTER (sign > 0) AS allocations, count(*) FILTER (sign < 0) AS frees,
         max(device) FILTER (sign > 0) AS device, max(memory_kind) FILTER (sign > 0) AS memory_kind,
         max(bytes) FILTER (sign > 0) AS bytes, sum(bytes) FILTER (sign > 0) AS allocated_bytes,
         coalesce(nullif(sum(sign), 0), if(min(bytes) < max(bytes) AND allocations = 1, 1, NULL)) AS balance
  FROM slotted GROUP BY process, slot_device, slot_bytes, slot, time_ns
), lives AS (
  SELECT *, coalesce(last_value(balance IGNORE NULLS) OVER same_slot > 0, false) AS stays,
         lead(time_ns) OVER same_slot AS next_ns,
         NOT stays OR coalesce(lead(frees) OVER same_slot > 0, false) AS was_freed
  FROM instants
  WINDOW same_slot AS (PARTITION BY process, slot_device, slot_bytes, slot ORDER BY time_ns ROWS UNBOUNDED PRECEDING)
  QUALIFY allocations > 0
)
SELECT l.process, device, memory_kind, bytes, allocations, allocated_bytes, was_freed, time_ns AS start_ns,
       CASE WHEN NOT stays THEN time_ns WHEN was_freed THEN next_ns ELSE least(next_ns, resumed_ns) END AS end_ns
FROM lives l ASOF LEFT JOIN resumptions r ON r.process = l.process AND l.time_ns < r.resumed_ns
