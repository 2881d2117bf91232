-- As nsys_times(), from the same.
CREATE MACRO nsys_times_of(mean, median, least, most, deviation) AS {
  'Avg (ns)': nsys_tenths(mean),
  'Med (ns)': nsys_tenths(median),
  'Min (ns)': least,
  'Max (ns)': most,
  'StdDev (ns)': nsys_tenths(coalesce(deviation, 0))
}
