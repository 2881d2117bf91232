#pragma once

#include "kernwire/v1/web.pb.h"
#include "server/api/collector.h"
#include "server/web/json.h"

namespace kernwire::web {

// Sorts and searches all of a section's rows, and sends as many as a reply holds. Throws Error.
void send_sorted_rows(server::Store& store, server::QueryRunner& queries, const server::Call& call,
                      const v1::SortedRowsRequest& request, const TableSink& sink);

}  // namespace kernwire::web
