-- The allocator's own totals, where a trace has them. `held_bytes` is the total after an instant's last event, and
-- `change_bytes` is what the instant allocated less what it freed.
CREATE VIEW allocator_totals AS
WITH events AS (
  SELECT process, device, time_ns, if(operation = 'free', -1, 1) AS sign, bytes
  FROM main.allocations WHERE memory_kind = 'device'
    AND process IN (SELECT process FROM main.samples WHERE starts_with(metric, 'allocator_'))
  UNION ALL BY NAME
  SELECT process, device, time_ns,
         if(metric = 'allocator_allocated_bytes', try_cast(value AS BIGINT), NULL) AS held,
         if(metric = 'allocator_reserved_bytes', try_cast(value AS BIGINT), NULL) AS reserved
  FROM main.samples WHERE metric IN ('allocator_allocated_bytes', 'allocator_reserved_bytes')
), instants AS (
  SELECT process, device, time_ns, coalesce(sum(sign * bytes), 0) AS change_bytes,
         min(held) AS least_held_bytes, max(held) AS most_held_bytes, max(reserved) AS reserved_bytes,
         sum(coalesce(sum(sign * bytes), 0)) OVER in_order AS net_bytes
  FROM events GROUP BY process, device, time_ns
  WINDOW in_order AS (PARTITION BY process, device ORDER BY time_ns ROWS UNBOUNDED PRECEDING)
), followed AS (
  -- Of several totals in one instant, the last is found by following the changes since an instant with just one.
  SELECT *, net_bytes + last_value(if(least_held_bytes = most_held_bytes, most_held_bytes - net_bytes, NULL) IGNORE NULLS)
              OVER (PARTITION BY process, device ORDER BY time_ns ROWS UNBOUNDED PRECEDING) AS expected_bytes
  FROM instants
)
SELECT process, device, 'device' AS memory_kind, time_ns, change_bytes,
       CASE WHEN expected_bytes BETWEEN least_held_bytes AND most_held_bytes THEN expected_bytes
            WHEN change_bytes > 0 THEN most_held_bytes ELSE least_held_bytes END AS held_bytes,
       most_held_bytes, reserved_bytes
FROM followed
