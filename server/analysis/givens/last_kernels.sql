-- The correlation of each imported process's last kernel.
-- uses: derived.census
SELECT session, process, NULL::BIGINT, NULL::BIGINT, NULL::BIGINT, max(last_correlation)
FROM derived.work_names SEMI JOIN (FROM snapshot.sessions WHERE format IS NOT NULL) USING (session)
WHERE is_kernel GROUP BY session, process
