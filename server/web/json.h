// JSON as docs/http-api.md describes it. It differs from protobuf's own in that an integer is a
// number wherever JavaScript can hold it.
#pragma once

#include <functional>
#include <string>

#include "kernwire/v1/table.pb.h"

namespace kernwire::web {

// Of each table in a reply.
inline constexpr int kMaxRows = 10'000;

// Throws Error, naming the fault.
void parse_json(const std::string& text, google::protobuf::Message& message);
std::string to_json(const google::protobuf::Message& message);
std::string error_json(std::string_view code, std::string_view message);

// The tables that `produce` emits, cut to what a page can show. With `has_one_table`, the sink
// throws at the cut, to stop `produce`.
using TableSink = std::function<void(const v1::TablePart&)>;
std::string tables_json(const std::function<void(const TableSink&)>& produce, bool has_one_table);

}  // namespace kernwire::web
