-- uses: nsys_range_ends
SELECT session, NULL::BIGINT, NULL::BIGINT, NULL::BIGINT, NULL::BIGINT, max(shown_until_ns) FROM nsys_range_ends GROUP BY session
