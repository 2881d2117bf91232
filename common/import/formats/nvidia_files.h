// The files of NVIDIA's profilers, for the table of formats.
#pragma once

#include "common/import/formats/database.h"
#include "common/import/formats/source_writer.h"

namespace kernwire::readers {

// An SQLite file, which its tables show to be from nsys or from nvprof.
void read_database(Input& input, SourceWriter& writer);
void read_nsys_database(Database& database, SourceWriter& writer);
void read_nvprof_database(Database& database, SourceWriter& writer);

// Services that the CLI gives the sandboxed reader. The collector gives none of them.
struct CliHelp {
  // Returns the database that nsys made. Throws Error with kPrecondition if it made none.
  std::function<UniqueFd(Input& report, bool is_qdrep)> export_with_nsys;
  std::function<std::vector<std::string>(const fs::path& file)> csv_files_beside;
};
void set_cli_help(CliHelp help);

// .nsys-rep and .qdrep, which only nsys can read. Without that help they are refused.
bool is_nsys_report(Input& input);
void read_nsys_report(Input& input, SourceWriter& writer);

bool is_nvprof_log(Input& input);
void read_nvprof_log(Input& input, SourceWriter& writer);

bool is_legacy_log(Input& input);
void read_legacy_log(Input& input, SourceWriter& writer);

// The Visual Profiler's projects and sessions. They hold settings, and are no format.
bool is_visual_profiler_project(Input& input);
[[noreturn]] void refuse_visual_profiler_project(const Input& input);

}  // namespace kernwire::readers
