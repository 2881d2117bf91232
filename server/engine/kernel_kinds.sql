CREATE MACRO communicates(name) AS regexp_matches(name,
  '(?i)^(void )?([nr]ccl|msccl|nvshmem|deep_ep::|dpsk::ep::)|'
  '^[^(<]*cross_device_reduce');
