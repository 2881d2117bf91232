// A segment's files go up under a reservation, which listing them uses up. So a file whose segment
// is neither reserved nor listed never will be, and can be deleted however slow its writer is.
// Everything throws Error.
#pragma once

#include "server/store/catalogue.h"

namespace kernwire::server {

int64_t reserve_segment_for(SqlDatabase& db, const std::string& collector);
// In the transaction that lists the segment. Throws if the reservation has been ended.
void use_reservation(SqlDatabase& db, int64_t segment);
// Retires the files, unless a commit whose answer was lost has listed them after all.
void give_up_reservation(SqlDatabase& db, const Segment& segment);
// Retires those of these keys that are of a segment which is neither reserved nor listed.
void retire_orphans(SqlDatabase& db, const std::vector<std::string>& segment_keys);

}  // namespace kernwire::server
