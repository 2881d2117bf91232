-- What engine/collectives/table.cc reads. It makes a table with a row for each call whose peers it finds: `id`,
-- `waited_ns`, `waited_for` (a member), `delayed_ns` (how long a typical peer waited for it), `lateness_ns` (after a
-- typical peer), `came_last`, `is_pairwise` (a send or a receive) and `meeting` (the same in the calls of one collective).
-- uses: collective_calls, collective_meanings, collective_members
SELECT c.rowid::BIGINT, member::BIGINT, clock::BIGINT, is_complete::BIGINT,
       -- Only calls with the same key can belong together.
       (hash(group_name, group_ranks, if(meaning IN ('send', 'receive'), 'send', operation)) >> 1)::BIGINT,
       (group_name IS NOT NULL OR group_ranks IS NOT NULL)::BIGINT,
       list_position(['together', 'rooted', 'send', 'receive', 'exchange'], meaning)::BIGINT - 1,
       stream, start_ns, duration_ns, if(has_one_size, bytes, NULL), sequence
FROM collective_calls c
JOIN collective_members m ON (c.host, c.rank, c.device) IS NOT DISTINCT FROM (m.host, m.rank, m.device)
JOIN collective_meanings USING (operation)
-- The limits keep sums of times within 64 bits.
WHERE start_ns BETWEEN -(1::BIGINT << 60) AND 1::BIGINT << 60 AND duration_ns BETWEEN 0 AND 1::BIGINT << 46
