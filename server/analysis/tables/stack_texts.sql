-- The stacks that a table names, each as JSON: an array of [function, file, line, library, language], outermost
-- first. A backward pass follows its forward operator's stack, after a frame named "backward".
-- uses: as_if_few, numbered_frames
CREATE MACRO stack_texts(source) AS TABLE
WITH wanted AS MATERIALIZED (
  FROM main.stacks SEMI JOIN query_table(source) USING (process, stack)
), needed AS (
  SELECT process, unnest([stack, forward_stack]) AS stack FROM wanted
), frame_texts AS (
  SELECT process, frame, json_array(function, file, line, library, language)::VARCHAR AS text FROM snapshot.symbols
), texts AS MATERIALIZED (
  SELECT process, stack, string_agg(coalesce(text, '[null,null,null,null,null]'), ',' ORDER BY depth DESC) AS text
  FROM numbered_frames('needed')
  LEFT JOIN as_if_few('frame_texts') USING (process, frame)
  GROUP BY process, stack
)
SELECT w.process, w.stack,
       '[' || nullif(concat_ws(',', f.text || ',["backward",null,null,null,null]', o.text), '') || ']' AS frames
FROM wanted w
LEFT JOIN texts o ON o.process = w.process AND o.stack = w.stack
LEFT JOIN texts f ON f.process = w.process AND f.stack = w.forward_stack
