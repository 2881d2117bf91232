-- Where each GPU's time went, from its first work to its last.
SELECT * EXCLUDE (start_ns)
FROM time_shares('sweep')
LEFT JOIN (SELECT host, device, name FROM devices) USING (host, device)
ORDER BY rank, host, device
