-- placed_findings.sql fills it, if the session has stacks.
CREATE TABLE finding_places (rule VARCHAR, file VARCHAR, line BIGINT, function VARCHAR, sentence VARCHAR)
