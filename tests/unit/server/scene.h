// Records written as a scene, and the rows that a report gives for them.
#pragma once

#include <map>

#include "kernwire/v1/collector.pb.h"
#include "tests/unit/server/store_fixture.h"

namespace kernwire::server {

// Times are nanoseconds from the session's start.
struct Interval {
  int64_t start = kNull;
  int64_t end = kNull;  // or kUnfinished
};

class Scene : public StoreFixture {
 protected:
  // Each of these is launched by a call in `launch`, if one is given.
  void kernel(const std::string& name, Interval on_gpu, Interval launch = {},
              int64_t blocks = 1000);
  void copy(const std::string& call_name, const std::string& host_kind, Interval on_gpu,
            Interval launch = {});
  void collective(const std::string& group, int64_t sequence, Interval on_gpu);
  void call(const std::string& name, Interval time);
  void range(const std::string& name, Interval time, const std::string& kind = "nvtx",
             int64_t depth = 0);
  void wait_for_event(int64_t time);
  void allocation(const std::string& operation, int64_t time, int64_t address, int64_t bytes);
  void window(Interval time);
  // What follows is of this rank's process.
  void become_rank(int64_t rank, const std::string& more_facts = "");

  // Just these columns, separated by spaces. `filter` is a ReportFilter in protobuf's text format.
  Rows section(const std::string& name, const std::string& columns, const std::string& filter = "");
  void store();

  LaneKey lane_ = {1, 0, 1, 7};
  int64_t thread_ = 42;
  int64_t stack_ = kNull;  // of the calls that follow
  std::string facts_ = "processes { process: 1 } devices { device: 0 sm_count: 100 }";
  // For records that have no shorthand here.
  BatchBuilder builder_;
  const Name* named(const std::string& text);

 private:
  GpuWork launched(const std::string& call_name, Interval on_gpu, Interval launch);

  std::map<std::string, Name> names_;
  int64_t correlation_ = 0;
  bool is_stored_ = false;
};

}  // namespace kernwire::server
