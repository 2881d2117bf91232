#include "server/base/metrics.h"

#include <fmt/format.h>
#include <unistd.h>

#include "common/os/files.h"
#include "common/text/text.h"

namespace kernwire::server {
namespace {

std::string heading(const std::string& name, const char* help) {
  return fmt::format("# HELP kernwire_{0} {1}\n# TYPE kernwire_{0} {2}\n", name, help,
                     name.ends_with("_total") ? "counter" : "gauge");
}

int64_t resident_bytes() {
  const std::vector<std::string> pages = split(read_file("/proc/self/statm").value_or(""), ' ');
  return pages.size() < 2 ? 0 : parse_integer(pages[1]).value_or(0) * getpagesize();
}

}  // namespace

std::string text_of(const Metric& metric) {
  return heading(metric.name, metric.help) +
         fmt::format("kernwire_{} {}\n", metric.name, metric.value);
}

void Counters::count_call(const std::string& method, int status_code) {
  const std::lock_guard lock(mutex_);
  ++calls_[{method, status_code}];
}

void Counters::count_upload(int64_t batches, int64_t bytes) {
  batches_ += batches;
  bytes_ += bytes;
}

std::string Counters::text(std::vector<Metric> others) const {
  others.push_back({"received_batches_total", "Batches that were acknowledged.", batches_});
  others.push_back(
      {"received_bytes_total", "The size of the batches that were acknowledged.", bytes_});
  others.push_back({"resident_memory_bytes",
                    "The collector's resident memory, not counting its query processes.",
                    resident_bytes()});
  std::string text;
  for (const Metric& metric : others) text += text_of(metric);
  text += heading("calls_total", "Calls that have ended, by gRPC method and status code.");
  const std::lock_guard lock(mutex_);
  for (const auto& [call, count] : calls_)
    text += fmt::format("kernwire_calls_total{{method=\"{}\",code=\"{}\"}} {}\n", call.first,
                        call.second, count);
  return text;
}

}  // namespace kernwire::server
