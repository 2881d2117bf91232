-- uses: derived.calls_in_ranges, is_chosen
INSERT INTO narrowed.calls_inside SELECT process, word, bit_or(bits) FROM derived.calls_inside GROUP BY ALL;
SET VARIABLE knows_chosen_calls = true
