-- A table's rows, for the side of a join that DuckDB must hash. DuckDB takes unnest() to give one row for each that it
-- gets. So it takes these for one row, and would otherwise hash every frame of every stack.
CREATE MACRO as_if_few(source) AS TABLE
SELECT unnest(list(each_row), max_depth := 2) FROM query_table(source) each_row
