// What a search's request asks for, apart from where it begins and which way it goes.
#pragma once

#include <string>

#include "kernwire/internal/timeline.pb.h"
#include "kernwire/v1/web.pb.h"

namespace kernwire::timeline {

// A user's text in SQL. Throws Error if it is too long.
std::string literal(const std::string& text);

// SQL that is true of the matching rows of timeline_events. It uses range_label. Throws Error.
std::string match_condition(const v1::TimelineSearchRequest& request);

// False where the index shows that no record of the run can match.
bool may_match(const v1::TimelineSearchRequest& request, const internal::IndexRun& run);

}  // namespace kernwire::timeline
