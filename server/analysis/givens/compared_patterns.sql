-- Ranges can be compared only if both sessions group them alike.
-- uses: crowded_patterns
SELECT DISTINCT s.session, NULL::BIGINT, pattern, NULL::BIGINT, NULL::BIGINT, NULL::BIGINT FROM crowded_patterns, snapshot.sessions s
