#include "server/timeline/curve.h"

namespace kernwire::timeline {
namespace {

// The run's points in the window, and its last one before.
std::vector<Point> read_points(const RunRef& ref, const Grid& grid, std::optional<Point>& before) {
  std::vector<Point> points;
  for (const internal::IndexBlock& block : level_for(*ref.second, grid.shift).blocks()) {
    if (block.from_ns() >= grid.until) break;
    if (block.until_ns() <= grid.from) {
      before = {.time = block.until_ns() - 1, .last = block.last()};
      continue;
    }
    for (const Point& point : ref.first->index->points(block)) {
      if (point.time < grid.from) before = point;
      if (point.time >= grid.from && point.time < grid.until) points.push_back(point);
    }
  }
  return coarsen(points, grid.shift);
}

}  // namespace

v1::TimelineView::Curve view_curve(const std::vector<RunRef>& runs, bool is_cumulative,
                                   const Grid& grid) {
  v1::TimelineView::Curve curve;
  std::vector<Point> points;
  int64_t latest_before = INT64_MIN;
  for (const RunRef& run : runs) {
    std::optional<Point> before;
    const std::vector<Point> own = read_points(run, grid, before);
    if (before && (is_cumulative || before->time >= latest_before)) {
      curve.set_before(before->last + (is_cumulative ? curve.before() : 0));
      latest_before = before->time;
    }
    double base = before && is_cumulative ? before->last : 0;
    for (const Point& point : own) {
      points.push_back({point.time, point.min - base, point.max - base, point.last - base});
      if (is_cumulative) base = point.last;
    }
  }
  std::stable_sort(points.begin(), points.end());
  double level = is_cumulative ? curve.before() : 0;
  for (Point& point : points) {
    point = {point.time, level + point.min, level + point.max, level + point.last};
    if (is_cumulative) level = point.last;
  }
  for (const Point& point : coarsen(points, grid.shift)) {
    curve.add_time_ns(point.time);
    curve.add_min(point.min);
    curve.add_max(point.max);
    curve.add_last(point.last);
  }
  return curve;
}

}  // namespace kernwire::timeline
