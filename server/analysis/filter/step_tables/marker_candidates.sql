-- uses: marked_ranges
CREATE VIEW marker_candidates AS
SELECT session, process, thread, kind, name, label, false AS is_crowded, count(*) AS instances, sum(duration_ns) AS total_ns,
       min(start_ns) AS first_ns, max(start_ns + duration_ns) AS last_ns
FROM marked_ranges GROUP BY ALL
