-- How many chosen calls and ranges each process has.
-- uses: derived.census
CREATE VIEW host_records AS
SELECT process, sum(if(table_number = 1, records, 0)) AS calls, sum(if(table_number = 2, records, 0)) AS ranges
FROM derived.record_bounds GROUP BY process
