-- What the reports named after nsys's have in common. docs/nsys-reports.md describes them.

CREATE MACRO nsys_tenths(value) AS value::DOUBLE::DECIMAL(38, 1);
CREATE MACRO nsys_megabytes(bytes) AS round(bytes / 1000)::DECIMAL(30, 0) * 0.001;
-- A quicker form of nsys_megabytes(), wide enough for the size of one record.
CREATE MACRO nsys_record_megabytes(bytes) AS round(bytes / 1000)::BIGINT::DECIMAL(16, 0) * 0.001;
CREATE MACRO nsys_percent(part) AS nsys_tenths(100 * share_of(part));
CREATE MACRO nsys_stddev(value) AS coalesce(stddev_samp(value), 0);

CREATE MACRO nsys_times(duration) AS {
  'Avg (ns)': nsys_tenths(avg(duration)),
  'Med (ns)': nsys_tenths(median(duration)),
  'Min (ns)': min(duration),
  'Max (ns)': max(duration),
  'StdDev (ns)': nsys_tenths(nsys_stddev(duration))
};

CREATE MACRO nsys_place(letter) AS
CASE letter WHEN 'H' THEN 'Host' WHEN 'D' THEN 'Device' WHEN 'A' THEN 'Array' WHEN 'P' THEN 'Peer' END;

CREATE MACRO nsys_transfer_name(direction, is_migration) AS
'[CUDA memcpy ' || if(is_migration, 'Unified ', '')
  || coalesce(nsys_place(direction[1]) || '-to-' || nsys_place(direction[4]), 'Unknown') || ']';

-- A migration of unified memory is the only copy that is managed at both ends and has no launch.
CREATE MACRO nsys_copy_name(direction, source_kind, destination_kind, correlation) AS
nsys_transfer_name(direction, source_kind = 'managed' AND destination_kind = 'managed' AND correlation IS NULL);

CREATE MACRO nsys_memory_kind(kind) AS upper(kind[1]) || replace(kind[2:], '_static', ' Static');

-- Other profilers' operators and annotations are what PyTorch would have sent to NVTX.
CREATE MACRO nsys_is_range(kind) AS kind IN ('nvtx', 'annotation', 'operator');
CREATE MACRO nsys_range_name(domain, name) AS concat(domain, ':', name);
CREATE MACRO nsys_range_style(is_start_end) AS if(is_start_end, 'StartEnd', 'PushPop');
