CREATE TABLE first_calls AS
SELECT session, process, min(correlation) AS first_correlation FROM main.api_calls GROUP BY ALL
