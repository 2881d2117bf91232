// A collector reserves a segment before it uploads the segment's files. Adding the files to the
// catalogue ends the reservation. A file whose segment is neither reserved nor in the catalogue can
// never be added, so it can be deleted however slow its writer is. Everything throws Error.
#pragma once

#include "server/store/catalogue.h"

namespace kernwire::server {

int64_t reserve_segment_for(SqlDatabase& db, const std::string& collector);
// In the transaction that lists the segment. Throws if the reservation has been ended.
void use_reservation(SqlDatabase& db, int64_t segment);
// Retires the segment's files, unless they are in the catalogue after all. That happens if a commit
// succeeded but its answer was lost.
void give_up_reservation(SqlDatabase& db, const Segment& segment);
// Retires each of these files whose segment is neither reserved nor in the catalogue.
void retire_orphans(SqlDatabase& db, const std::vector<std::string>& segment_keys);

}  // namespace kernwire::server
