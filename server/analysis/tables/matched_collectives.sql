-- Communication kernels, each with how long it waited and for whom. That is NULL where its peers are in doubt.
-- uses: collective_calls, collective_waits
CREATE VIEW matched_collectives AS
SELECT c.*, waited_ns, waited_for, delayed_ns, lateness_ns, came_last, is_pairwise
FROM collective_calls c LEFT JOIN collective_waits ON id = c.rowid
