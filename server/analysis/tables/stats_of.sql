-- As duration_stats(), from the columns of a derived table's histogram.
CREATE MACRO stats_of(number, total, mean, median, least, most, deviation) AS {
  'total_ns': total,
  'count': number,
  'mean_ns': round(mean)::BIGINT,
  'median_ns': round(median)::BIGINT,
  'min_ns': least,
  'max_ns': most,
  'stddev_ns': round(deviation)::BIGINT
}
