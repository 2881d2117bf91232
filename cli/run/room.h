// Whether the limits of this process leave room for Kernwire beside the program.
#pragma once

#include <string>

namespace kernwire::cli {

// Each returns empty if there is room. Otherwise it names the limit and what to raise it to.
std::string shortage_for_recording();
std::string shortage_for_upload(bool starts_collector);

}  // namespace kernwire::cli
