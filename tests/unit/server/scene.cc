#include "tests/unit/server/scene.h"

#include <fmt/format.h>
#include <google/protobuf/text_format.h>

#include "common/text/text.h"
#include "server/analysis/reports.h"

namespace kernwire::server {
namespace {

Span span_of(Interval time) {
  return {time.start == kNull ? kNull : kOrigin + time.start,
          time.end < 0 ? time.end : time.end - time.start};
}

}  // namespace

const Name* Scene::named(const std::string& text) {
  return &names_.try_emplace(text, text).first->second;
}

GpuWork Scene::launched(const std::string& call_name, Interval on_gpu, Interval launch) {
  if (launch.start == kNull) {
    ++correlation_;
  } else {
    call(call_name, launch);
  }
  return {span_of(on_gpu), lane_, correlation_};
}

void Scene::kernel(const std::string& name, Interval on_gpu, Interval launch, int64_t blocks) {
  builder_.add_kernel(launched("cudaLaunchKernel", on_gpu, launch), *named(name),
                      {.grid = {blocks, 1, 1}});
}

void Scene::copy(const std::string& call_name, const std::string& host_kind, Interval on_gpu,
                 Interval launch) {
  builder_.add_memcpy(launched(call_name, on_gpu, launch),
                      {named("DtoH"), 1024, named("device"), named(host_kind)});
}

void Scene::collective(const std::string& group, int64_t sequence, Interval on_gpu) {
  kernel("ncclDevKernel_Generic", on_gpu);
  builder_.add_collective({span_of(on_gpu), lane_, correlation_}, {.operation = named("allreduce"),
                                                                   .bytes = 8,
                                                                   .group_name = named(group),
                                                                   .sequence = sequence});
}

void Scene::call(const std::string& name, Interval time) {
  builder_.add_api_call(span_of(time), {lane_.process, thread_}, named(name), ++correlation_, 0,
                        stack_);
}

void Scene::range(const std::string& name, Interval time, const std::string& kind, int64_t depth) {
  builder_.add_range(span_of(time), {lane_.process, thread_}, named(name), nullptr, named(kind),
                     depth);
}

void Scene::wait_for_event(int64_t time) {
  builder_.add_sync({span_of({time, time}), lane_}, named("stream_wait_event"), 1);
}

void Scene::allocation(const std::string& operation, int64_t time, int64_t address, int64_t bytes) {
  builder_.add_allocation(kOrigin + time, lane_,
                          {named(operation), address, bytes, named("device")});
}

void Scene::window(Interval time) {
  facts_ += fmt::format("windows {{ process: {} start_ns: {} end_ns: {} }}", lane_.process,
                        kOrigin + time.start, kOrigin + time.end);
}

void Scene::become_rank(int64_t rank, const std::string& more_facts) {
  lane_.process = rank + 1;
  lane_.device = rank;
  facts_ += fmt::format("processes {{ process: {} rank: {} {} }}", rank + 1, rank, more_facts);
}

void Scene::store() {
  if (!std::exchange(is_stored_, true)) add({builder_.take(), with_end(batch_from(facts_))});
}

Rows Scene::section(const std::string& name, const std::string& columns,
                    const std::string& filter) {
  store();
  v1::ReportRequest request;
  request.add_sections(name);
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(filter, request.mutable_filter()));
  std::vector<internal::Statement> statements = report_statements(request);
  statements.back().set_sql(fmt::format(R"(SELECT "{}" FROM ({}))",
                                        fmt::join(split(columns, ' '), R"(", ")"),
                                        statements.back().sql()));
  return run(statements).rows;
}

}  // namespace kernwire::server
