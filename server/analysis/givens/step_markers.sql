-- uses: step_markers
SELECT DISTINCT session, process, label, NULL::BIGINT, NULL::BIGINT, NULL::BIGINT FROM step_markers
