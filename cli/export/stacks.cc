#include "cli/export/stacks.h"

#include <fmt/format.h>
#include <rapidjson/document.h>

#include "cli/print/table_part.h"
#include "common/os/error.h"
#include "common/values/units.h"

namespace kernwire::cli {
namespace {

// The sections give a stack as a JSON array of [function, file, line, library, language].
std::vector<StackFrame> frames_of(const std::string& json) {
  rapidjson::Document stack;
  stack.Parse<rapidjson::kParseIterativeFlag>(json.data(), json.size());
  if (!stack.IsArray() || stack.Empty()) return {{.function = "[no stack]"}};
  const auto text = [](const rapidjson::Value& value) {
    return value.IsString() ? std::string(value.GetString(), value.GetStringLength()) : "";
  };
  std::vector<StackFrame> frames;
  for (const rapidjson::Value& frame : stack.GetArray()) {
    if (!frame.IsArray() || frame.Size() < 4)
      throw Error(ErrorCode::kInternal, "the collector sent a stack that can't be read.");
    frames.push_back({text(frame[0]), text(frame[1]), frame[2].IsInt64() ? frame[2].GetInt64() : 0,
                      text(frame[3])});
  }
  return frames;
}

v1::ReportRequest report_of(const v1::ExportRequest& request, StackWeight weight) {
  v1::ReportRequest report;
  report.set_session(request.session());
  report.add_sections(weight == StackWeight::kGpuTime ? "gpu_stacks" : "cpu_stacks");
  v1::ReportFilter& filter = *report.mutable_filter();
  if (request.has_from_ns()) filter.set_from_ns(request.from_ns());
  if (request.has_until_ns()) filter.set_until_ns(request.until_ns());
  *filter.mutable_ranks() = request.ranks();
  return report;
}

// Writes nothing, and returns nothing, if there is no stack with this weight.
std::optional<std::string> write_stacks(Client& client, const v1::ExportRequest& request,
                                        StackWeight weight, MakeStackWriter make, Output& output) {
  const bool is_gpu = weight == StackWeight::kGpuTime;
  std::unique_ptr<StackWriter> writer;
  std::vector<Table> tables;
  int64_t stacks = 0;
  int64_t total = 0;
  client.report(report_of(request, weight), [&](const v1::TablePart& part) {
    add_part(tables, part);
    if (tables.empty()) return;
    Table& table = tables.back();
    for (const Row& row : std::exchange(table.rows, {})) {
      const WeightedStack stack{
          frames_of(table.text(row, "frames")), table.number(row, is_gpu ? "launches" : "samples"),
          table.integer(row, is_gpu ? "gpu_ns" : "cpu_ns"), table.text(row, "state")};
      if (!writer) writer = make(output, weight);
      writer->add(stack);
      ++stacks;
      total += is_gpu ? stack.time_ns.value_or(0) : stack.count;
    }
  });
  if (stacks == 0) return std::nullopt;
  return fmt::format(
      "{}, with {}", counted(stacks, "stack"),
      is_gpu ? format_duration(total) + " of GPU time" : counted(total, "CPU sample"));
}

[[noreturn]] void refuse(const v1::ExportRequest& request, std::optional<StackWeight> weight) {
  const bool is_part = request.has_from_ns() || request.has_until_ns() || !request.ranks().empty();
  const char* owner = is_part ? "that part of the session" : "the session";
  throw Error(
      ErrorCode::kPrecondition,
      weight == StackWeight::kCpuSamples
          ? fmt::format("{} has no CPU samples. Import a profile that nsys recorded with "
                        "--sample=process-tree.",
                        owner)
          : fmt::format("{} has no stacks of GPU work. Record with `kernwire run --stacks`, "
                        "or import a PyTorch trace that was made with with_stack=True.",
                        owner));
}

}  // namespace

std::string StackFrame::name() const {
  if (!function.empty()) return function;
  return "[" + (library.empty() ? "unknown" : library.substr(library.rfind('/') + 1)) + "]";
}

std::string export_stacks(Client& client, const v1::ExportRequest& request,
                          std::optional<StackWeight> weight, MakeStackWriter make, Output& output) {
  for (const StackWeight tried : {StackWeight::kGpuTime, StackWeight::kCpuSamples}) {
    if (weight && tried != weight) continue;
    if (auto contents = write_stacks(client, request, tried, make, output)) return *contents;
  }
  refuse(request, weight);
}

}  // namespace kernwire::cli
