-- uses: labelled, measured_names
CREATE TABLE measured_labels AS SELECT name, labelled(name, short_name) AS label FROM measured_names
