-- The patterns, such as `request *`, that have over a thousand labels. Those ranges go by their pattern.
-- uses: derived.range_census
CREATE TABLE crowded_patterns AS
SELECT session, pattern FROM derived.range_groups GROUP BY ALL HAVING bool_or(is_crowded) OR count(DISTINCT label) > 1000
