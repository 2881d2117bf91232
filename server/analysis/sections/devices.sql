-- answers: Which GPUs were there?
-- empty: no GPU's name or properties were recorded
-- columns:
--   host                text
--   device              id
--   name                name
--   compute_capability  text
--   sm_count            id     SMs
--   memory_bytes        bytes  Memory
--   uuid                text   UUID
SELECT host, device, name, compute_capability, sm_count, memory_bytes, uuid
FROM devices
ORDER BY host, device
