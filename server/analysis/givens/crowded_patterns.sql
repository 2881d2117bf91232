-- uses: crowded_patterns
SELECT session, NULL::BIGINT, pattern, NULL::BIGINT, NULL::BIGINT, NULL::BIGINT FROM crowded_patterns
