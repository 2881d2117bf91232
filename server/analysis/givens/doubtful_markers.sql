-- The processes whose launches must tell what their marker is, and whether each has calls.
-- uses: first_calls, marker_spans
SELECT session, NULL::BIGINT, process, NULL::BIGINT, NULL::BIGINT, (process IN (SELECT process FROM first_calls c WHERE c.session = s.session))::BIGINT
FROM marker_spans s WHERE is_in_doubt
