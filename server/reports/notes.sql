-- The diagnoses, gravest first.
SELECT severity, code, process, message
FROM notes
ORDER BY list_position(['error', 'warning'], severity) NULLS LAST, process NULLS FIRST, code
