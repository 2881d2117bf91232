#pragma once

#include "kernwire/v1/web.pb.h"
#include "server/api/collector.h"
#include "server/timeline/library.h"

namespace kernwire::timeline {

// The calls behind the web page's timeline; web.proto says what they answer. The caller's role has
// been checked. Everything throws Error. Thread-safe.
class Timeline {
 public:
  using Call = server::Call;
  using Emit = server::Emit<v1::TablePart>;

  Timeline(server::Store& store, server::Collector& collector)
      : store_(store), collector_(collector), library_(store) {}

  // tracks.cc and view.cc. These read the index.
  v1::TimelineTracks tracks(const Call& call, const v1::SessionRequest& request);
  v1::TimelineView view(const Call& call, const v1::TimelineViewRequest& request);

  // lookups.cc. These run SQL on the segments that the index points to.
  void event(const Call& call, const v1::TimelineEventRequest& request, const Emit& emit);
  void peers(const Call& call, const v1::TimelineEventRequest& request, const Emit& emit);
  void summary(const Call& call, const v1::TimelineSummaryRequest& request, const Emit& emit);
  void search(const Call& call, const v1::TimelineSearchRequest& request, const Emit& emit);
  void matches(const Call& call, const v1::TimelineSearchRequest& request, const Emit& emit);
  void histogram(const Call& call, const v1::HistogramRequest& request, const Emit& emit);

 private:
  Pieces open(const Call& call, const std::string& session, int64_t staleness_ns);

  server::Store& store_;
  server::Collector& collector_;
  Library library_;
};

// Throws Error for a window that is empty, or reaches past any time that a record can have.
void check_window(int64_t from_ns, int64_t until_ns);

}  // namespace kernwire::timeline
