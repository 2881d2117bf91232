CREATE TABLE gpu_totals AS FROM time_shares('timeline')
