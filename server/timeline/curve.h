#pragma once

#include "kernwire/v1/web.pb.h"
#include "server/timeline/library.h"

namespace kernwire::timeline {

// Whole buckets of 2^shift ns.
struct Grid {
  int64_t from;
  int64_t until;
  int shift;
};

// Each run of a cumulative curve begins at 0, so its points count as changes.
v1::TimelineView::Curve view_curve(const std::vector<RunRef>& runs, bool is_cumulative,
                                   const Grid& grid);

}  // namespace kernwire::timeline
