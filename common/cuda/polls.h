#pragma once

#include <string_view>

namespace kernwire {

// CUPTI gives a poll, such as cudaEventQuery, the same record as a wait, and only the call's name
// tells them apart. The name may have a suffix, such as _ptsz or a version.
inline bool is_poll(std::string_view call) {
  return call.find("EventQuery") != std::string_view::npos ||
         call.find("StreamQuery") != std::string_view::npos;
}

}  // namespace kernwire
