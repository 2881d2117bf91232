-- uses: nearest_names, range_labels, step_names
SELECT error(format('no range or kernel is named ''{}''.', getvariable('step')::VARCHAR)
             || nearest_names(getvariable('step')::VARCHAR, list(label)))
FROM (SELECT label FROM range_labels UNION SELECT short_name FROM snapshot.shapes)
HAVING NOT EXISTS (FROM step_names)
