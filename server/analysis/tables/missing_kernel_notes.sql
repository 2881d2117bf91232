-- uses: counted, lost_launches
CREATE VIEW missing_kernel_notes AS
SELECT 'warning' AS severity, 'kernels_missing' AS code, format(
  'The file has no kernel record for {} in the middle of the run, so the GPU''s busy time is too low, and its idle '
  || 'time too high. The profiler may have dropped records, or the file may be a sample. Record it again.',
  counted(lost, 'launch', 'launches')) AS message
FROM lost_launches WHERE has_lost_many AND session NOT IN (SELECT session FROM main.notes WHERE code = 'graphs_not_traced')
