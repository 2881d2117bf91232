-- The finished ranges by thread and label. `name` stands for names that differ only in their numbers.
-- uses: crowded_patterns, derived.range_census
CREATE VIEW marker_candidates AS
SELECT g.session, process, thread, kind, example AS name, coalesce(c.pattern, label) AS label, c.pattern IS NOT NULL AS is_crowded,
       timed AS instances, total_ns, first_ns, last_ns
FROM derived.range_groups g LEFT JOIN crowded_patterns c USING (session, pattern)
WHERE timed > 0 AND example IS NOT NULL
