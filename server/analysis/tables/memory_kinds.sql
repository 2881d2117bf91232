CREATE TABLE memory_kinds AS
SELECT memory_kind, row_number() OVER (ORDER BY memory_kind) AS kind_number
FROM (SELECT DISTINCT memory_kind FROM main.allocations UNION SELECT 'device') WHERE memory_kind IS NOT NULL
