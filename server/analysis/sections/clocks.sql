-- answers: How well are the hosts' clocks aligned?
-- empty: no process was recorded
-- columns:
--   hosts            count
--   unaligned_hosts  count
--   error_ns         duration
--
-- How far each host's times may be from the session's clock, at worst.
SELECT count(DISTINCT host) AS hosts,
       count(DISTINCT host) FILTER (clock_error_ns IS NULL) AS unaligned_hosts,
       max(clock_error_ns) AS error_ns
FROM processes
