-- uses: range_labels
CREATE TABLE range_kinds AS
SELECT DISTINCT hash(kind, domain, label) AS label_key, kind, domain, label
FROM (SELECT DISTINCT kind, domain, name FROM main.ranges) LEFT JOIN range_labels USING (name)
