-- Memory that is higher after each step than after the one before. Only the later half of the steps is judged, and
-- at least four, since warm-up grows too.
-- uses: counted, memory_growth, size_text
WITH curve AS (
  SELECT *, sum(growth) OVER (pool ORDER BY step) AS grown, greatest(4, count(*) OVER pool // 2) AS judged,
         row_number() OVER (pool ORDER BY step DESC) AS from_last
  FROM memory_growth WINDOW pool AS (PARTITION BY process, device, memory_kind)
), rises AS (
  -- The floor is what no later step gives back, so batches of changing size do not raise it.
  SELECT *, min(grown) OVER later - least(grown - growth, min(grown) OVER later) AS rise,
         3 - 4 * (from_last - 1) // judged AS quarter
  FROM curve
  WINDOW later AS (PARTITION BY process, device, memory_kind ORDER BY step DESC ROWS UNBOUNDED PRECEDING)
), leaks AS (
  SELECT process, device, memory_kind, is_stated, count(*) FILTER (quarter >= 0) AS late_steps,
         sum(rise) FILTER (quarter >= 0) AS leaked_bytes, leaked_bytes / late_steps AS bytes_per_step,
         min(start_ns) FILTER (quarter >= 0) AS start_ns, arg_max(bytes, step) AS last_bytes
  FROM rises GROUP BY process, device, memory_kind, is_stated
  HAVING bytes_per_step >= 256 << 10
    -- It rises throughout, though a pool may grow only every few steps, and does not level off.
    AND count(DISTINCT quarter) FILTER (quarter >= 0 AND rise > 0) = 4
    AND 5 * count(*) FILTER (quarter >= 0 AND rise > 0) >= late_steps
    AND avg(rise) FILTER (quarter >= 2) >= 0.6 * avg(rise) FILTER (quarter IN (0, 1))
    -- It ends well above all earlier steps, unlike memory that a garbage collector frees now and then.
    AND arg_max(grown, step) - greatest(0, max(grown) FILTER (quarter < 0)) >= leaked_bytes / 2
    -- A cache of keys and values grows by replacing its blocks with larger ones. A leak adds blocks.
    AND (sum(seen_blocks) FILTER (quarter >= 0) > 0 OR sum(seen_bytes) FILTER (quarter >= 0) < leaked_bytes / 2)
)
SELECT rank, 0 AS saving_ns, start_ns, bytes_per_step AS leak_bytes,
  concat(format('{} grew by {} a step over the last {}, and none of that was given back.',
                if(memory_kind = 'device' AND device IS NOT NULL, format('Memory on GPU {}', device),
                   format('The {} memory', memory_kind)),
                size_text(bytes_per_step), counted(late_steps, 'step', 'steps')),
         if(is_stated AND memory_bytes > last_bytes,
            format(' Tensors now hold {} of {}, so at this rate the GPU is full within {}.', size_text(last_bytes),
                   size_text(memory_bytes), counted(ceil((memory_bytes - last_bytes) / bytes_per_step), 'step', 'steps')),
            '')) AS evidence,
  'Free what each step allocates. In PyTorch, look for a list or a running total that keeps tensors, and use '
  'loss.item() or detach() there. torch.cuda.memory._record_memory_history() shows who allocated them.' AS fix
FROM leaks JOIN (SELECT process, host, rank FROM processes) p USING (process)
LEFT JOIN (SELECT host AS its_host, device AS its_device, memory_bytes FROM devices)
  ON its_host IS NOT DISTINCT FROM host AND its_device = device
