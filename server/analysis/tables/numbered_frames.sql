-- The frames of the stacks that a table names in its columns `process` and `stack`, as the numbers of their symbols.
CREATE MACRO numbered_frames(source) AS TABLE
SELECT process, stack, unnest(range(len(numbers))) AS depth, TRY_CAST(unnest(numbers) AS BIGINT) AS frame
FROM (SELECT *, string_split(frames, ',') AS numbers
      FROM snapshot.stacks SEMI JOIN query_table(source) USING (process, stack) WHERE frames <> '')
