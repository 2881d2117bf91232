-- uses: derived.chosen_host_records
CREATE VIEW host_records AS FROM derived.chosen_host_records
