-- Unlike `diff`, this has no other run to go by, and passes over up to a hundredth of the kernels.
CREATE VIEW missing_kernel_notes AS
SELECT 'warning' AS severity, 'kernels_missing' AS code, format(
  'The file has no kernel record for {} in the middle of the run, so the GPU''s time is too low, and that work '
  || 'reads as idle time. The profiler may have dropped records, or the file may be a sample. Record it again.',
  counted(lost, 'launch', 'launches')) AS message
FROM lost_launches WHERE lost > greatest(2, kernels / 100)
