#include "common/import/formats/nvidia_files.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/import/formats/text_table.h"
#include "common/os/error.h"
#include "common/text/letter_case.h"
#include "common/text/text.h"
#include "common/values/units.h"

namespace kernwire::readers {
namespace {

constexpr std::string_view kReportSignature = "NVIDIA Tegra Profiler Report ";

std::optional<CliHelp> cli;

void read_tables(Database& database, const Input& input, SourceWriter& writer) {
  const std::string cut = fmt::format("at byte {} of {}", format_count(database.bytes()),
                                      format_count(database.stated_bytes()));
  if (database.has("StringTable")) {
    writer.set_format("nvprof");
    read_nvprof_database(database, writer);
  } else if (database.has("StringIds")) {
    read_nsys_database(database, writer);
  } else if (database.truncated()) {
    input.refuse("the database is cut short " + cut +
                 ", and its list of tables is lost. Copy it again, or let its writer finish.");
  } else if (database.has("rocpd_string") || database.has("rocpd_metadata")) {
    input.refuse(
        "it is a rocpd database of ROCm's profiler, which Kernwire does not read. From AMD GPUs, "
        "give a trace of torch.profiler or of JAX.");
  } else {
    input.refuse(
        "it is an SQLite database, but has neither nsys's table StringIds nor nvprof's table "
        "StringTable. Give the output of `nsys export --type sqlite` or of `nvprof -o`.");
  }
  if (database.truncated()) writer.note_truncated(cut);
}

std::string export_advice(const fs::path& report) {
  const std::string exported = shell_quote(fs::path(report).replace_extension(".sqlite").native());
  return fmt::format(
      "Where Nsight Systems is installed, in the version that recorded it or a later one, run:\n"
      "  nsys export --type sqlite --output {0} {1}\nand then:\n  kernwire import {0}",
      exported, shell_quote(report.native()));
}

}  // namespace

void read_database(Input& input, SourceWriter& writer) {
  Database database(input);
  read_tables(database, input, writer);
}

bool is_nsys_report(Input& input) {
  return input.peek(kReportSignature.size()).starts_with(kReportSignature);
}

void set_cli_help(CliHelp help) {
  cli = std::move(help);
}

void read_nsys_report(Input& input, SourceWriter& writer) {
  if (!cli) {
    input.refuse(
        "only nsys can read an Nsight Systems report, and the collector runs no program on a "
        "dropped file. " +
        export_advice(input.path()));
  }
  const bool is_qdrep =
      input.peek(kReportSignature.size() + 2).substr(kReportSignature.size()).starts_with("1.");
  UniqueFd exported;
  try {
    exported = cli->export_with_nsys(input, is_qdrep);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kPrecondition) throw;
    input.refuse(error.what() + export_advice(input.path()));
  }
  Input tables(input.path(), std::move(exported));
  Database database(tables);
  read_tables(database, input, writer);
}

bool is_visual_profiler_project(Input& input) {
  const std::string extension = lower_case(input.path().extension().native());
  constexpr size_t kHeadBytes = 256;
  const std::string_view head = input.peek(kHeadBytes).substr(0, kHeadBytes);
  return extension == ".cpj" || extension == ".cvp" ||
         (head.starts_with("<?xml") && head.find("<session version=") != std::string_view::npos);
}

void refuse_visual_profiler_project(const Input& input) {
  constexpr size_t kMostListed = 8;
  const fs::path folder = input.path().parent_path();
  std::vector<std::string> logs;
  if (cli) logs = cli->csv_files_beside(input.path());
  if (logs.size() > kMostListed) logs.clear();
  input.refuse(fmt::format(
      "it is a project file of the Visual Profiler, which holds settings and no measurements. "
      "Import the CSV files that were saved beside it, or the file that `nvprof -o` wrote: "
      "kernwire import {}",
      logs.empty() ? (folder.empty() ? "" : shell_quote(folder.native()) + "/") + "*.csv"
                   : shell_join(logs)));
}

}  // namespace kernwire::readers
