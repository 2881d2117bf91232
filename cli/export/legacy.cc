// The logs of the command-line profiler in CUDA 1.0 to 7.5: one for each context.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "cli/export/exporter.h"
#include "cli/export/rows.h"
#include "cli/print/table_writer.h"
#include "cli/print/terminal.h"
#include "common/text.h"
#include "common/units.h"

namespace kernwire::cli {
namespace {

std::string number(std::optional<int64_t> value) {
  return value ? std::to_string(*value) : "";
}

std::string microseconds(std::optional<int64_t> nanoseconds) {
  return nanoseconds ? in_microseconds(*nanoseconds) : "";
}

// On one line, never empty, and with nothing that begins a comment or a field, or ends one.
std::string method_text(std::string_view text) {
  std::string safe = text.empty() ? "(unnamed)" : printable(text);
  if (safe.starts_with('#')) safe.replace(0, 1, "\\x23");
  for (const std::string_view delimiter : {" ]", "=["}) {
    for (size_t at = 0; (at = safe.find(delimiter, at)) != std::string::npos;)
      safe.replace(at + 1, 1, fmt::format("\\x{:02x}", static_cast<int>(delimiter[1])));
  }
  return safe;
}

// For a comment or a column's name, neither of which can be quoted.
std::string plain_words(std::string_view text, std::string_view forbidden, char stand_in) {
  std::string words = printable(text);
  std::ranges::replace_if(
      words, [&](char c) { return forbidden.find(c) != std::string_view::npos; }, stand_in);
  return words;
}

std::string column_name(std::string_view metric) {
  std::string name = plain_words(metric, " ,;=[]\"", '_');
  return name.empty() || name.find_first_of("+-@") == 0 ? "_" + name : name;
}

struct Launches {
  const v1::ExportPart& part;
  Field type{part, "type"}, name{part, "name"}, mangled_name{part, "mangled_name"};
  Field start{part, "start_ns"}, duration{part, "duration_ns"}, call{part, "call_ns"};
  std::array<Field, 3> grid{{{part, "grid_x"}, {part, "grid_y"}, {part, "grid_z"}}};
  std::array<Field, 3> block{{{part, "block_x"}, {part, "block_y"}, {part, "block_z"}}};
  Field dynamic_shared{part, "dynamic_shared_bytes"}, static_shared{part, "static_shared_bytes"};
  Field registers{part, "registers"}, occupancy{part, "occupancy"}, stream{part, "stream"};
  Field bytes{part, "bytes"}, direction{part, "direction"};
  Field source_kind{part, "source_kind"}, destination_kind{part, "destination_kind"};

  std::string method(int row) const {
    if (type.text(row) == "memset") return "memset";
    if (type.text(row) == "kernel")
      return std::string(mangled_name.text(row).value_or(name.text(row).value_or("")));
    const auto way = direction.text(row);
    return way ? "memcpy" + std::string(*way) : "memcopy";
  }

  std::string direction_code(int row) const {
    const auto way = direction.text(row);
    return way == "HtoD" ? "1" : way == "DtoH" ? "2" : way == "DtoD" ? "3" : "";
  }

  std::string host_memory_code(int row) const {
    const auto kind = (direction.text(row) == "HtoD" ? source_kind : destination_kind).text(row);
    return kind == "pageable" ? "0" : kind == "pinned" ? "1" : "";
  }
};

class LegacyExporter final : public Exporter {
 public:
  LegacyExporter(Output& output, bool is_csv) : output_(output), is_csv_(is_csv) {}

  void add(const v1::ExportPart& part) override {
    if (part.table() == "metrics") {
      const Field metric(part, "metric");
      for (int row = 0; row < rows_of(part); ++row)
        metrics_.push_back(column_name(metric.text(row).value_or("")));
    }
    if (part.table() == "process") metrics_.clear();
    if (part.rows() == 0) return;
    if (part.table() == "clock") origin_ = Field(part, "started_at_ns").integer(0).value_or(0);
    if (part.table() == "context") begin_log(part);
    if (part.table() == "launches") add_launches(part);
  }

  std::string finish() override {
    if (logs_ == 0) begin_log({});
    if (rows_ == 0 && !metrics_.empty()) {
      say("left out the counters, since they have no kernel rows. --to csv or parquet keeps them.");
    }
    return counted(rows_, "row") + " in " + counted(logs_, "log");
  }

 private:
  void begin_log(const v1::ExportPart& context) {
    output_.begin_file(fmt::format("cuda_profile_{}.{}", logs_++, is_csv_ ? "csv" : "log"));
    std::string header = "# CUDA_PROFILE_LOG_VERSION 2.0\n";
    if (const auto device = Field(context, "device").integer(0)) {
      const std::string name =
          plain_words(Field(context, "name").text(0).value_or(""), ",;\"", ' ');
      header += fmt::format("# CUDA_DEVICE {}{}{}\n", *device, name.empty() ? "" : " ", name);
    }
    if (const auto id = Field(context, "context").integer(0))
      header += fmt::format("# CUDA_CONTEXT {}\n", *id);
    if (is_csv_) header += "# CUDA_PROFILE_CSV 1\n";
    is_timed_ = Field(context, "timed").integer(0) == 1;
    if (is_timed_) header += "gpustarttimestamp,gpuendtimestamp,";
    header +=
        "method,gputime,cputime,gridsizeX,gridsizeY,gridsizeZ,threadblocksizeX,threadblocksizeY,"
        "threadblocksizeZ,dynsmemperblock,stasmemperblock,regperthread,occupancy,streamid,";
    for (const std::string& metric : metrics_) header += metric + ",";
    output_.write(header + "memtransfersize,memtransferdir,memtransferhostmemtype\n");
  }

  void add_launches(const v1::ExportPart& part) {
    const Launches launches{part};
    std::vector<Field> counters;
    counters.reserve(metrics_.size());
    for (size_t i = 0; i < metrics_.size(); ++i)
      counters.emplace_back(part, fmt::format("counter_{}", i));
    for (int row = 0; row < rows_of(part); ++row, ++rows_) {
      line_.clear();
      if (is_timed_) put_times(launches.start.integer(row), launches.duration.integer(row));
      const std::string method = method_text(launches.method(row));
      put("method", is_csv_ ? csv_text(method) : method);
      put("gputime", microseconds(launches.duration.integer(row)));
      put("cputime", microseconds(launches.call.integer(row)));
      put_size("gridsize", launches.grid, row);
      put_size("threadblocksize", launches.block, row);
      put("dynsmemperblock", number(launches.dynamic_shared.integer(row)));
      put("stasmemperblock", number(launches.static_shared.integer(row)));
      put("regperthread", number(launches.registers.integer(row)));
      const auto occupancy = launches.occupancy.real(row);
      put("occupancy", occupancy ? fmt::format("{:.3f}", *occupancy) : "");
      put("streamid", number(launches.stream.integer(row)));
      for (size_t i = 0; i < counters.size(); ++i) {
        const auto value = counters[i].real(row);
        put(metrics_[i], value && std::isfinite(*value) ? fmt::to_string(*value) : "");
      }
      put("memtransfersize", number(launches.bytes.integer(row)));
      put("memtransferdir", launches.direction_code(row));
      put("memtransferhostmemtype", launches.host_memory_code(row));
      if (is_csv_) line_.erase(line_.find_last_not_of(',') + 1);
      output_.write(line_ += '\n');
    }
  }

  // An empty value does not apply.
  void put(std::string_view key, const std::string& value) {
    if (is_csv_) {
      line_.append(value).append(",");
    } else if (!value.empty()) {
      line_.append(key).append("=[ ").append(value).append(" ] ");
    }
  }

  void put_times(std::optional<int64_t> start, std::optional<int64_t> duration) {
    put("gpustarttimestamp", start ? fmt::format("{:x}", origin_ + *start) : "");
    put("gpuendtimestamp",
        start && duration ? fmt::format("{:x}", origin_ + *start + *duration) : "");
  }

  void put_size(std::string_view key, const std::array<Field, 3>& size, int row) {
    std::string values;
    for (const Field& field : size) {
      if (is_csv_) put(key, number(field.integer(row)));
      if (!field.is_null(row)) values += (values.empty() ? "" : ", ") + number(field.integer(row));
    }
    if (!is_csv_) put(key, values);
  }

  Output& output_;
  const bool is_csv_;
  int64_t origin_ = 0;
  std::vector<std::string> metrics_;
  bool is_timed_ = false;
  std::string line_;
  int64_t logs_ = 0;
  int64_t rows_ = 0;
};

}  // namespace

std::unique_ptr<Exporter> make_legacy_exporter(Output& output) {
  return std::make_unique<LegacyExporter>(output, false);
}

std::unique_ptr<Exporter> make_legacy_csv_exporter(Output& output) {
  return std::make_unique<LegacyExporter>(output, true);
}

}  // namespace kernwire::cli
