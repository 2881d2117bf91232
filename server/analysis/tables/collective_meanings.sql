-- What each operation does, from PyTorch's name for it or from its kernel's name. `meaning_number` is as in
-- engine/collectives/call.h, and NULL for a kernel with no name. Sends and receives have one `operation_key`.
-- uses: collective_calls
CREATE TABLE collective_meanings AS
WITH spelled AS (
  SELECT operation, replace(lower(operation), '_', '') AS word FROM (SELECT DISTINCT operation FROM collective_calls)
)
SELECT operation,
       CASE
         WHEN word IS NULL THEN NULL
         WHEN regexp_matches(word, 'all(reduce|gather|toall|2all)|reducescatter|crossdevice|barrier') THEN 'together'
         WHEN regexp_matches(word, 'sendrecv|generic|coalesced|signal|push(send|recv)') THEN 'exchange'
         WHEN regexp_matches(word, '^i?send') THEN 'send'
         WHEN regexp_matches(word, '^i?recv') THEN 'receive'
         WHEN regexp_matches(word, 'broadcast|bcast|^(nccl(dev)?(kernel)?)?(reduce|gather|scatter)') THEN 'rooted'
         ELSE 'together'
       END AS meaning,
       list_position(['together', 'rooted', 'send', 'receive', 'exchange'], meaning)::BIGINT - 1 AS meaning_number,
       hash(if(meaning IN ('send', 'receive'), 'send', operation)) AS operation_key,
       -- In the others, each rank may have a size of its own.
       regexp_matches(word, 'allreduce|allgather|reducescatter|broadcast|^(reduce|i?send|i?recv)') AS has_one_size
FROM spelled
