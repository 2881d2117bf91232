-- uses: kernel_labels
SELECT * EXCLUDE (position, kind, share, name, label), share, label, name
FROM diff_listing JOIN (SELECT name, label FROM kernel_labels) USING (name)
WHERE kind IN ('compute', 'communication')
ORDER BY position
