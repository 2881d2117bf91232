-- answers: What went wrong, or needs care?
-- manual: troubleshooting.md
-- empty: nothing needs saying
-- default: 20
-- glance: all
-- cut: never
-- uses: memory_notes, missing_kernel_notes, size_notes
-- columns:
--   severity  text
--   code      text
--   process   id
--   message   name
--
-- The diagnoses, gravest first. The tasks of a job often give the same one.
SELECT DISTINCT severity, code, process, message
FROM (FROM notes UNION ALL BY NAME FROM memory_notes UNION ALL BY NAME FROM missing_kernel_notes
      UNION ALL BY NAME FROM size_notes)
ORDER BY list_position(['error', 'warning'], severity) NULLS LAST, process NULLS FIRST, code, message
