#include "cli/export/legacy.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "cli/export/rows.h"
#include "cli/print/table_writer.h"
#include "common/cuda/counter_names.h"
#include "common/terminal/terminal.h"
#include "common/text/letter_case.h"
#include "common/text/text.h"
#include "common/values/units.h"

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
  Field bytes{part, "bytes"}, direction{part, "direction"}, is_async{part, "is_async"};
  Field source_kind{part, "source_kind"}, destination_kind{part, "destination_kind"};

  std::string method(int row) const {
    if (type.text(row) == "memset") return "memset";
    if (type.text(row) == "kernel")
      return std::string(mangled_name.text(row).value_or(name.text(row).value_or("")));
    const auto way = direction.text(row);
    if (!way) return "memcopy";
    return fmt::format("memcpy{}{}", *way, is_async.integer(row) == 1 ? "async" : "");
  }

  std::string direction_code(int row) const {
    const auto way = direction.text(row);
    return way == "HtoD" ? "1" : way == "DtoH" ? "2" : way == "DtoD" ? "3" : "";
  }

  std::string host_memory_code(int row) const {
    const bool from_host = direction.text(row).value_or("").starts_with('H');
    const auto kind = (from_host ? source_kind : destination_kind).text(row);
    return kind == "pageable" ? "0" : kind == "pinned" ? "1" : "";
  }
};

using Sizes = std::array<Field, 3>;

// A column of the log. A grid or block size is several columns, one for each axis.
struct LogColumn {
  std::string name;
  // Empty where it does not apply.
  std::function<std::string(const Launches&, int row)> value;
  Sizes Launches::* sizes = nullptr;
  size_t axes = 0;
};

std::string size_text(const Sizes& sizes, size_t axes, int row, bool is_csv) {
  std::vector<std::string> values;
  for (size_t axis = 0; axis < axes; ++axis) {
    if (is_csv || !sizes[axis].is_null(row)) values.push_back(number(sizes[axis].integer(row)));
  }
  return fmt::to_string(fmt::join(values, is_csv ? "," : ", "));
}

// A metric that was asked for with no suffix is stored with the usual suffix for its kind, and a
// set may have added other suffixes. A count can have the last suffix below too, so the order
// matters.
size_t place_of(const std::string& counter, const std::vector<std::string>& metrics) {
  for (const char* suffix : {"", ".sum", ".ratio", ".avg.pct_of_peak_sustained_elapsed"}) {
    const auto found = std::ranges::find(metrics, counter + suffix, lower_case);
    if (found != metrics.end()) return found - metrics.begin();
  }
  return metrics.size();
}

class LegacyExporter final : public Exporter {
 public:
  LegacyExporter(LegacySink sink, bool is_csv, std::optional<readers::LegacyConfig> config)
      : sink_(std::move(sink)), is_csv_(is_csv), config_(std::move(config)) {}

  void add(const v1::ExportPart& part) override {
    if (part.table() == "metrics") {
      const Field metric(part, "metric");
      for (int row = 0; row < rows_of(part); ++row)
        metrics_.emplace_back(metric.text(row).value_or(""));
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
    if (untimed_rows_ > 0) {
      say("the legacy log lacks " + counted(untimed_rows_, "launch", "launches") +
          " with no GPU time, such as work that never finished. The session still has those "
          "records.");
    }
    if (unmeasured_rows_ > 0) {
      say("in the legacy log, counters are empty for " + counted(unmeasured_rows_, "kernel") +
          ", since they were not measured. `kernwire show` has the session's notes.");
    }
    if (uncalled_rows_ > 0) {
      say("in the legacy log, cputime is empty for " + counted(uncalled_rows_, "row") +
          ", since their launch calls were not recorded, as after a kill or with --trace kernels.");
    }
    return counted(rows_, "row") + " in " + counted(logs_, "log");
  }

 private:
  void begin_log(const v1::ExportPart& context) {
    ++logs_;
    sink_.begin_log(Field(context, "pid").integer(0));
    choose_columns(Field(context, "timed").integer(0) == 1);
    earliest_ = 0;
    std::vector<std::string> names;
    for (const LogColumn& column : columns_) {
      if (column.sizes == nullptr) names.push_back(column.name);
      for (size_t axis = 0; axis < column.axes; ++axis) names.push_back(column.name + "XYZ"[axis]);
    }
    sink_.write(fmt::format("{}{}\n", comments(context), fmt::join(names, ",")));
  }

  std::string comments(const v1::ExportPart& context) const {
    std::string lines;
    if (config_) {
      for (const std::string& option : config_->unknown) {
        lines += "NV_Warning: Ignoring the invalid profiler config option: " +
                 plain_words(option, ",;\"=", ' ') + "\n";
      }
    }
    lines += "# CUDA_PROFILE_LOG_VERSION 2.0\n";
    if (const auto device = Field(context, "device").integer(0)) {
      const std::string name =
          plain_words(Field(context, "name").text(0).value_or(""), ",;\"", ' ');
      lines += fmt::format("# CUDA_DEVICE {}{}{}\n", *device, name.empty() ? "" : " ", name);
    }
    if (const auto id = Field(context, "context").integer(0))
      lines += fmt::format("# CUDA_CONTEXT {}\n", *id);
    if (is_csv_) lines += "# CUDA_PROFILE_CSV 1\n";
    // This line has no meaning today, but old scripts skip a fixed number of lines.
    if (config_) lines += fmt::format("# TIMESTAMPFACTOR {:x}\n", origin_);
    return lines;
  }

  // With no configuration, a log has what `by_default` says.
  bool has(std::string_view option, bool by_default = true) const {
    return config_ ? config_->columns.contains(option) : by_default;
  }

  void add_option(const char* name, decltype(LogColumn::value) value, bool by_default = true) {
    if (has(name, by_default)) columns_.push_back({name, std::move(value)});
  }

  void add_number(const char* name, Field Launches::* field) {
    add_option(name,
               [field](const Launches& all, int row) { return number((all.*field).integer(row)); });
  }

  // In the old driver's order, whatever the configuration's.
  void choose_columns(bool is_timed) {
    columns_.clear();
    add_time_columns(is_timed);
    columns_.push_back({"method", [this](const Launches& all, int row) {
                          const std::string method = method_text(all.method(row));
                          return is_csv_ ? csv_text(method) : method;
                        }});
    columns_.push_back({"gputime", [](const Launches& all, int row) {
                          return microseconds(all.duration.integer(row));
                        }});
    columns_.push_back({"cputime", [](const Launches& all, int row) {
                          return microseconds(all.call.integer(row));
                        }});
    if (has("gridsize") || has("gridsize3d"))
      columns_.push_back({"gridsize", {}, &Launches::grid, has("gridsize3d") ? 3U : 2U});
    if (has("threadblocksize")) columns_.push_back({"threadblocksize", {}, &Launches::block, 3});
    add_number("dynsmemperblock", &Launches::dynamic_shared);
    add_number("stasmemperblock", &Launches::static_shared);
    add_number("regperthread", &Launches::registers);
    columns_.push_back({"occupancy", [](const Launches& all, int row) {
                          const auto occupancy = all.occupancy.real(row);
                          return occupancy ? fmt::format("{:.3f}", *occupancy) : "";
                        }});
    add_number("streamid", &Launches::stream);
    // These are not recorded, and only keep the later columns in their places.
    for (const char* name : {"cacheconfigexecuted", "cacheconfigrequested"})
      add_option(name, [](const Launches&, int) { return std::string(); }, false);
    add_counter_columns();
    add_number("memtransfersize", &Launches::bytes);
    add_option("memtransferdir", &Launches::direction_code);
    add_option("memtransferhostmemtype", &Launches::host_memory_code);
  }

  void add_time_columns(bool is_timed) {
    const auto from_start = [this](const Launches& all, int row) {
      const auto start = all.start.integer(row);
      return start ? in_microseconds(*start - earliest_) : "";
    };
    const auto since_1970 = [this](bool is_end) {
      return [this, is_end](const Launches& all, int row) {
        const auto start = all.start.integer(row);
        const int64_t later = is_end ? all.duration.integer(row).value_or(0) : 0;
        return start ? fmt::format("{:x}", origin_ + *start + later) : "";
      };
    };
    add_option("timestamp", from_start, false);
    add_option("gpustarttimestamp", since_1970(false), is_timed);
    add_option("gpuendtimestamp", since_1970(true), is_timed);
  }

  // Those of the configuration come first, in its order, whether or not they were measured.
  void add_counter_columns() {
    std::vector<bool> is_placed(metrics_.size());
    const auto add = [&](const std::string& name, size_t index) {
      if (index < is_placed.size()) is_placed[index] = true;
      columns_.push_back({column_name(name), [this, index](const Launches&, int row) {
                            const auto value = counter_value(index, row);
                            return value && std::isfinite(*value) ? fmt::to_string(*value) : "";
                          }});
    };
    for (const std::string& counter : config_ ? config_->counters : std::vector<std::string>()) {
      if (find_counter_set(counter) == nullptr) add(counter, place_of(counter, metrics_));
    }
    for (size_t i = 0; i < metrics_.size(); ++i) {
      if (!is_placed[i] && !(config_ && metrics_[i] == kDurationMetric)) add(metrics_[i], i);
    }
  }

  std::optional<double> counter_value(size_t index, int row) const {
    return index < counters_.size() ? counters_[index].real(row) : std::nullopt;
  }

  bool lacks_its_counters(const Launches& launches, int row) const {
    return config_ && !config_->counters.empty() && launches.type.text(row) == "kernel" &&
           std::ranges::all_of(counters_, [row](const Field& each) { return each.is_null(row); });
  }

  void add_launches(const v1::ExportPart& part) {
    const Launches launches{part};
    counters_.clear();
    for (size_t i = 0; i < metrics_.size(); ++i)
      counters_.emplace_back(part, fmt::format("counter_{}", i));
    // Rows come in order of time, and the old form has no negative ones.
    earliest_ = std::min(earliest_, launches.start.integer(0).value_or(0));
    std::string lines;
    for (int row = 0; row < rows_of(part); ++row) {
      // No reader of these logs expects a row without its gputime.
      if (launches.duration.is_null(row)) {
        ++untimed_rows_;
        continue;
      }
      ++rows_;
      if (lacks_its_counters(launches, row)) ++unmeasured_rows_;
      if (config_ && launches.call.is_null(row)) ++uncalled_rows_;
      append_row(launches, row, lines);
    }
    sink_.write(lines);
  }

  void append_row(const Launches& launches, int row, std::string& lines) const {
    for (const LogColumn& column : columns_) {
      const std::string value = column.sizes == nullptr
                                    ? column.value(launches, row)
                                    : size_text(launches.*column.sizes, column.axes, row, is_csv_);
      if (is_csv_) {
        lines.append(value).append(",");
      } else if (!value.empty()) {
        lines.append(column.name).append("=[ ").append(value).append(" ] ");
      }
    }
    if (is_csv_) lines.erase(lines.find_last_not_of(',') + 1);
    lines += '\n';
  }

  const LegacySink sink_;
  const bool is_csv_;
  const std::optional<readers::LegacyConfig> config_;
  int64_t origin_ = 0;
  int64_t earliest_ = 0;
  std::vector<std::string> metrics_;
  std::vector<Field> counters_;  // their values in the present part
  std::vector<LogColumn> columns_;
  int64_t logs_ = 0;
  int64_t rows_ = 0;
  int64_t untimed_rows_ = 0;
  int64_t unmeasured_rows_ = 0;
  int64_t uncalled_rows_ = 0;
};

}  // namespace

std::unique_ptr<Exporter> make_legacy_writer(LegacySink sink, bool is_csv,
                                             std::optional<readers::LegacyConfig> config) {
  return std::make_unique<LegacyExporter>(std::move(sink), is_csv, std::move(config));
}

LegacySink legacy_sink(Output& output, bool is_csv) {
  return {[&output, is_csv, logs = 0](std::optional<int64_t>) mutable {
            output.begin_file(fmt::format("cuda_profile_{}.{}", logs++, is_csv ? "csv" : "log"));
          },
          [&output](std::string_view text) { output.write(text); }};
}

std::unique_ptr<Exporter> make_legacy_exporter(Output& output) {
  return make_legacy_writer(legacy_sink(output, false), false, std::nullopt);
}

std::unique_ptr<Exporter> make_legacy_csv_exporter(Output& output) {
  return make_legacy_writer(legacy_sink(output, true), true, std::nullopt);
}

}  // namespace kernwire::cli
