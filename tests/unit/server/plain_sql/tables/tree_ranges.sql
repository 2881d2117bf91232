-- uses: backward_callers
CREATE VIEW tree_ranges AS
SELECT * EXCLUDE (caller) REPLACE (coalesce(caller, thread) AS thread)
FROM ranges LEFT JOIN backward_callers USING (process, thread)
-- With --pytorch, the caller has this one too.
WHERE caller IS NULL OR (name, domain) IS DISTINCT FROM ('backward', 'pytorch')
