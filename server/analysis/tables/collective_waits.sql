-- What engine/collectives/table.cc reads. It makes a table with a row for each call: its `id`, `member`, `start_ns`, `chosen`
-- and `is_numbered`. Where it finds the call's peers, it adds `waited_ns`, `waited_for` (a member), `delayed_ns` (how long
-- a typical peer waited for it), `lateness_ns` (after a typical peer), `came_last`, `is_pairwise` (a send or a receive)
-- and `meeting` (the same in the calls of one collective).
-- uses: collective_calls, collective_meanings, collective_members
SELECT c.rowid::BIGINT, member::BIGINT, clock::BIGINT, is_complete::BIGINT,
       -- Only calls with the same key can belong together.
       (hash(group_name, group_ranks, operation_key) >> 1)::BIGINT,
       (group_name IS NOT NULL OR group_ranks IS NOT NULL)::BIGINT, meaning_number,
       stream, start_ns, duration_ns, if(has_one_size, bytes, NULL), sequence, chosen::BIGINT
FROM collective_calls c
JOIN collective_members m ON (c.host, c.rank, c.device) IS NOT DISTINCT FROM (m.host, m.rank, m.device)
JOIN collective_meanings o ON o.operation IS NOT DISTINCT FROM c.operation
