-- uses: range_labels, step_names
CREATE TABLE marked_ranges AS
SELECT session, process, thread, kind, name, label, start_ns, duration_ns
FROM main.ranges JOIN (FROM range_labels SEMI JOIN (FROM step_names WHERE marker = 'range') USING (name)) USING (name)
WHERE duration_ns IS NOT NULL
