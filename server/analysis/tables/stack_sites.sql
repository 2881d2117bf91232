-- For each stack that a table names, the user's own innermost frame. A backward pass takes that of its forward
-- operator. A stack with no frame of the user's has a library's, and `is_own` is false. `leaf` is the innermost
-- function that has a name.
-- uses: as_if_few, numbered_frames, place_text, symbol_kinds
CREATE MACRO stack_sites(source) AS TABLE
WITH wanted AS MATERIALIZED (
  FROM main.stacks SEMI JOIN query_table(source) USING (process, stack)
), needed AS (
  SELECT process, unnest([stack, forward_stack]) AS stack FROM wanted
), kinds AS MATERIALIZED (
  FROM symbol_kinds('wanted')
), own AS MATERIALIZED (
  SELECT process, stack, min((tier::BIGINT << 32) + depth) AS best, arg_min(frame, (tier::BIGINT << 32) + depth) AS frame,
         arg_min(function, depth) FILTER (tier < 7) AS leaf
  FROM numbered_frames('needed') JOIN as_if_few('kinds') USING (process, frame)
  GROUP BY process, stack
), chosen AS (
  SELECT s.process, s.stack, s.forward_stack IS NOT NULL AS is_backward, o.leaf,
         f.best >> 32 <= greatest(4, o.best >> 32) OR o.best IS NULL AS takes_forward,
         if(takes_forward, f.frame, o.frame) AS frame, if(takes_forward, NULL, o.best & 4294967295) AS depth
  FROM wanted s
  LEFT JOIN own o ON o.process = s.process AND o.stack = s.stack
  LEFT JOIN own f ON f.process = s.process AND f.stack = s.forward_stack
)
SELECT process, stack, is_backward, depth, leaf, function, file, line, library, tier <= 4 AS is_own,
       place_text(function, file, line, library) AS place
FROM chosen JOIN kinds USING (process, frame)
WHERE coalesce(function, file, library) IS NOT NULL
