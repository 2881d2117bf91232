-- Needed by whatever reads records that --range narrows, or calls is_chosen(). filter/chosen_calls.sql stands in then.
SET VARIABLE knows_chosen_calls = true
