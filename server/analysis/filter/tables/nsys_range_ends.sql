-- uses: derived.chosen_host_records
CREATE VIEW nsys_range_ends AS FROM derived.chosen_host_records
