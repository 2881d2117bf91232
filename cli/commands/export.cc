#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <set>

#include "cli/arguments/session_reference.h"
#include "cli/collector/client.h"
#include "cli/commands/commands.h"
#include "cli/export/exporter.h"
#include "cli/export/legacy.h"
#include "cli/export/stacks.h"
#include "cli/export/written_files.h"
#include "common/os/error.h"
#include "common/os/signals.h"
#include "common/terminal/terminal.h"
#include "common/text/text.h"
#include "common/values/rank_list.h"
#include "common/values/units.h"

namespace kernwire::cli {
namespace {

using Request = v1::ExportRequest;

struct ExportFormat {
  std::string_view name;
  Request::Form form;
  std::string_view extension;  // the extension that implies this format
  bool is_text;
  std::unique_ptr<Exporter> (*make)(Output&);
  // Set in place of a form and an exporter, for a format that is made from a report.
  MakeStackWriter make_stack_writer = nullptr;

  bool holds_tables() const { return form == Request::TABLES || form == Request::PARQUET; }
};

constexpr auto kFormats = std::to_array<ExportFormat>({
    {"perfetto", Request::TIMELINE, ".pftrace", false, make_perfetto_exporter},
    {"chrome", Request::TIMELINE, ".json", true, make_chrome_exporter},
    {"parquet", Request::PARQUET, ".parquet", false, make_parquet_exporter},
    {"csv", Request::TABLES, ".csv", true, make_csv_exporter},
    {"legacy", Request::LAUNCHES, ".log", true, make_legacy_exporter},
    {"legacy-csv", Request::LAUNCHES, "", true, make_legacy_csv_exporter},
    {"kernwire", Request::RECORDING, ".kernwire", false, make_recording_exporter},
    {"pprof", Request::FORM_UNSPECIFIED, ".pprof", false, nullptr, make_pprof_writer},
    {"folded", Request::FORM_UNSPECIFIED, ".folded", true, nullptr, make_folded_writer},
});

struct ExportOptions {
  std::string session;
  std::string format;
  std::string path;
  std::vector<std::string> tables;
  int64_t from_ns = -1;
  int64_t until_ns = -1;
  std::string ranks;
  std::string legacy_config;
  std::string weight;
};

std::vector<std::string> format_names() {
  std::vector<std::string> names;
  names.reserve(kFormats.size());
  for (const ExportFormat& format : kFormats) names.emplace_back(format.name);
  return names;
}

// In lower case, and without a final .gz.
std::string extension_of(const fs::path& path) {
  std::string extension = (path.extension() == ".gz" ? path.stem() : path).extension();
  for (char& c : extension) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return extension;
}

const ExportFormat& choose_format(const ExportOptions& options) {
  const std::string extension = extension_of(options.path);
  for (const ExportFormat& format : kFormats) {
    if (options.format.empty() ? !extension.empty() && format.extension == extension
                               : format.name == options.format) {
      return format;
    }
  }
  throw UsageError(
      fmt::format("give --to and one of these formats: {}.", fmt::join(format_names(), ", ")));
}

bool names_a_folder(const ExportOptions& options, const ExportFormat& format) {
  if (options.path == "-") return false;
  std::error_code ignored;
  const fs::file_status status = fs::status(options.path, ignored);
  if (options.path.ends_with('/') || fs::is_directory(status)) return true;
  return format.holds_tables() && !fs::is_other(status) && options.tables.size() != 1 &&
         extension_of(options.path) != format.extension;
}

Request make_request(const ExportOptions& options, const ExportFormat& format, bool is_folder) {
  Request request;
  request.set_form(format.form);
  if (!options.tables.empty() && !format.holds_tables()) {
    throw UsageError("--table goes with --to csv or --to parquet.");
  }
  if (!options.weight.empty() && format.make_stack_writer == nullptr)
    throw UsageError("--weight goes with --to pprof or --to folded.");
  if (!options.legacy_config.empty() && format.form != Request::LAUNCHES)
    throw UsageError("--legacy-config goes with --to legacy or --to legacy-csv.");
  if (is_folder && format.make_stack_writer != nullptr)
    throw UsageError("this format is one file. Give -o a file, and not a folder.");
  if (options.tables.size() > 1 && !is_folder) {
    throw UsageError("a file holds one table. For several, give -o a folder.");
  }
  for (const std::string& table : options.tables) request.add_tables(valid_utf8(table));
  if (format.holds_tables() && !is_folder && options.tables.empty()) request.add_tables("kernels");

  if (options.from_ns >= 0) request.set_from_ns(options.from_ns);
  if (options.until_ns >= 0) request.set_until_ns(options.until_ns);
  if (request.has_from_ns() && request.has_until_ns() && options.until_ns <= options.from_ns) {
    throw UsageError("--until must be later than --from. Both count from the session's start.");
  }
  if (options.ranks.empty()) return request;
  const RankList ranks = RankList::parse(options.ranks);
  for (const RankList::Range& range : ranks.ranges()) {
    v1::RankRange& added = *request.add_ranks();
    added.set_first(range.first);
    added.set_last(range.last);
  }
  return request;
}

void warn_of_a_false_timeline(Client& client, const std::string& session) {
  const Table notes = client.report(session, {"notes"}, 0).at(0);
  for (const Row& row : notes.rows) {
    if (notes.text(row, "code") == "counter_run") return say(notes.text(row, "message"));
  }
}

void check_path(const ExportOptions& options, const ExportFormat& format) {
  if (options.path == "-" && !format.is_text && isatty(STDOUT_FILENO) != 0) {
    throw UsageError("this format is not text. Give -o a file, or use a pipe.");
  }
  if (options.path.ends_with(".zst") || options.path.ends_with(".tsv")) {
    throw UsageError("Kernwire writes neither zstd nor TSV. End the name with .gz, or with .csv.");
  }
  if (std::error_code ignored; fs::equivalent(options.session, options.path, ignored)) {
    throw UsageError("the export would overwrite its own input. Give -o another path.");
  }
}

std::unique_ptr<Exporter> make_exporter(const ExportOptions& options, const ExportFormat& format,
                                        Output& output) {
  if (format.make == nullptr) return nullptr;
  if (options.legacy_config.empty()) return format.make(output);
  const readers::LegacyConfig config(readers::read_legacy_options(options.legacy_config));
  for (const std::string& warning : config.warnings()) say(warning);
  const bool is_csv = format.name == "legacy-csv" || config.is_csv.value_or(false);
  return make_legacy_writer(legacy_sink(output, is_csv), is_csv, config);
}

// Gives the same result for rank-0.json and rank-12.json.
std::string name_without_digits(const fs::path& path) {
  std::string name = path.filename();
  std::erase_if(name, [](unsigned char c) { return std::isdigit(c) != 0; });
  return name;
}

// Warns of other files in the folder, which a reader would take for part of the export.
void warn_of_strangers(const std::vector<fs::path>& written) {
  const std::string kind = name_without_digits(written.front());
  std::set<fs::path> others;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(written.front().parent_path(), ignored)) {
    if (name_without_digits(entry.path()) == kind) others.insert(entry.path());
  }
  for (const fs::path& path : written) others.erase(path);
  if (others.empty()) return;
  say(
      fmt::format("the folder also has {} that this export did not write, such as {}. Remove "
                  "what is out of date, or give -o an empty folder.",
                  counted(std::ssize(others), "file"), others.begin()->filename().native()));
}

// Recordings are left alone: each is named after its session, so it replaces no other.
void remove_earlier_export(const Settings& settings, const ExportOptions& options,
                           const ExportFormat& format, const std::vector<fs::path>& written) {
  if (format.form == Request::RECORDING || written.empty()) return;
  // Legacy logs are listed under the first log's path, as those of `run` are.
  const fs::path place = format.form == Request::LAUNCHES
                             ? written.front()
                             : written.front().parent_path() / format.name;
  const int64_t removed =
      WrittenFiles(settings, place).replace_with(written, [&](const fs::path& path, int64_t) {
        std::error_code ignored;
        return !fs::equivalent(options.session, path, ignored);
      });
  if (removed > 0) say(fmt::format("removed {} of an earlier export.", counted(removed, "file")));
  warn_of_strangers(written);
}

std::string write_parts(Client& client, const Request& request, Exporter& exporter) {
  client.export_session(request, [&](const v1::ExportPart& part) { exporter.add(part); });
  return exporter.finish();
}

std::optional<StackWeight> weight_of(const ExportOptions& options) {
  if (options.weight.empty()) return std::nullopt;
  return options.weight == "gpu" ? StackWeight::kGpuTime : StackWeight::kCpuSamples;
}

int export_session(const Settings& settings, const ExportOptions& options) {
  if (options.path.empty())
    throw UsageError("give -o a file or a folder to write, or - for stdout.");
  const ExportFormat& format = choose_format(options);
  const bool is_folder = names_a_folder(options, format);
  Request request = make_request(options, format, is_folder);
  check_path(options, format);

  Output output(options.path, is_folder);
  const std::unique_ptr<Exporter> exporter = make_exporter(options, format, output);
  OpenSessions opened(settings, {options.session});
  Client& client = opened.client();
  const v1::Session session = client.get_session(opened.references().front());
  request.set_session(session.id());
  // So that a file size limit is an error like a full disk.
  if (options.path != "-") block_write_signals();
  const std::string contents = exporter ? write_parts(client, request, *exporter)
                                        : export_stacks(client, request, weight_of(options),
                                                        format.make_stack_writer, output);
  output.commit();
  if (is_folder) remove_earlier_export(settings, options, format, output.paths());
  if (format.form == Request::TIMELINE) warn_of_a_false_timeline(client, session.id());
  if (session.state() == "running") {
    say("session " + session.id() +
        " is still running, and the export holds what has come so far.");
  }
  if (options.path != "-") {
    say(fmt::format("wrote {} ({}): {}", options.path, format_size(output.bytes()), contents));
  }
  return 0;
}

}  // namespace

void add_export(Command& root) {
  Command command = root.add("export", "Write a session in another tool's format",
                             "kernwire export --to perfetto -o trace.pftrace\n"
                             "  kernwire export --to parquet -o tables/ --from 10s --until 12s");
  auto& options = command.keep<ExportOptions>();
  command.session(options.session);
  command.choice("--to", options.format, format_names(),
                 "The format to write; by default, the extension of -o chooses it");
  command.text("-o,--output", options.path, "PATH",
               "Where to write: a file, - for stdout, or a folder, which gets one file for each "
               "table, rank or context");
  command.texts("--table", options.tables, "NAME",
                "The table to write as csv or parquet; by default, a folder gets every table and a "
                "file gets `kernels`");
  command.duration(
      "--from", options.from_ns,
      "Leave out events that ended at or before this time, measured from the session's start");
  command.duration(
      "--until", options.until_ns,
      "Leave out events that began at or after this time, measured from the session's start");
  command.text("--ranks", options.ranks, "LIST", "Export only these ranks, such as 0,8-15");
  command.choice("--weight", options.weight, {"gpu", "cpu"},
                 "Weigh the stacks of pprof and folded by GPU time or by CPU samples; by default, "
                 "by GPU time if that has stacks");
  command.text("--legacy-config", options.legacy_config, "FILE",
               "A legacy profiler configuration file, which chooses the columns of a legacy log");
  command.on_run(
      [&options](const Settings& settings) { return export_session(settings, options); });
}

}  // namespace kernwire::cli
