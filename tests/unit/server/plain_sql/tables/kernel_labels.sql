-- uses: labelled
CREATE TABLE kernel_labels AS
SELECT name, hash(name) AS name_key, labelled(name, short_name) AS label
FROM (SELECT name, min(short_name) AS short_name FROM kernels GROUP BY name)
