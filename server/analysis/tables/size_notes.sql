-- uses: derived.census
CREATE VIEW size_notes AS
SELECT 'info' AS severity, 'medians_estimated' AS code,
       'This session is large, so its medians are estimates, within 1%. Counts and totals are exact.' AS message
FROM derived.large_sessions
