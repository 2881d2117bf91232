-- How many events a search finds. A view has only labels, so those that match by the rest of their name are listed.
-- uses: range_label
SELECT if(contains(lower(label), lower({text})), NULL, label) AS label, count(*) AS count
FROM timeline_events WHERE {condition} GROUP BY 1 ORDER BY count DESC, 1
