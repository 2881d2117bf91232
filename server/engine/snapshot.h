#pragma once

#include "kernwire/internal/engine.pb.h"
#include "server/engine/held_records.h"

namespace kernwire::engine {

// Loads the journals, whose records go to `records`, and makes the public tables. Changes the
// working folder, and returns the job's files with their paths from there.
std::vector<internal::TableFile> open_snapshot(Database& database, HeldRecords& records,
                                               const internal::QueryJob& job);

// Changes the working folder, and returns the files with their paths from there.
std::vector<internal::TableFile> enter_folder_of_files(
    const google::protobuf::RepeatedPtrField<internal::TableFile>& given);

// SQL for the rows of some of a stored table's files, with this release's columns. It opens a file
// only when a scan comes to it.
std::string rows_of_files(const std::string& table, const std::vector<std::string>& paths);

// The SQL of a stored table, with any columns that a later release has added: its rows in the
// journals and in these files.
std::string stored_rows(const std::string& table, const std::vector<internal::TableFile>& files);

}  // namespace kernwire::engine
