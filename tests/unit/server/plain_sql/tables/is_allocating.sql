-- Whether a call takes memory from the driver or gives it back, which a pool's calls need not.
CREATE MACRO is_allocating(call) AS call NOT LIKE '%Async%' AND call NOT LIKE '%Pool%'
  AND regexp_matches(call, '^(cuda|hip)(Malloc|Free|Host(Alloc|Malloc|Free|Register|Unregister))|^cuMem(Alloc|Free|HostAlloc)')
