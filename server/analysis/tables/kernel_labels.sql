-- uses: labelled, work_names
CREATE TABLE kernel_labels AS
SELECT name, labelled(name, short_name) AS label
FROM (SELECT name, min(short_name) AS short_name FROM work_names WHERE is_kernel GROUP BY name)
