// The forms of an export. Each is in the file of its name, and throws Error.
#pragma once

#include "server/engine/export/selection.h"

namespace kernwire::engine {

// Sends a result as parts of columns: at least one, so that the names are known.
void send_columns(Database& database, const std::string& table, const std::string& sql,
                  const ExportSink& emit);

void send_tables(Selection& selection, const ExportSink& emit);  // as Parquet too
void send_timeline(Selection& selection, const ExportSink& emit);
void send_launches(Selection& selection, const ExportSink& emit);
void send_recording(Selection& selection, const internal::ExportJob& job, const ExportSink& emit);

}  // namespace kernwire::engine
