// What the names of calls and ranges tell.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace kernwire::engine::derive {

struct CallKind {
  bool synchronises : 1;
  bool is_async : 1;
  bool mentions_memory : 1;
  bool mentions_launch : 1;
  bool mentions_graph : 1;
  bool launches_kernels : 1;  // or a graph
  bool gives_work : 1;        // that, or a copy or a memset
  bool waits_for_event : 1;   // makes a stream wait
  bool allocates : 1;         // takes memory from the driver or gives it back, as a pool's need not
  bool gives_back : 1;
  bool frees_and_waits : 1;
  bool begins_capture : 1;
  bool ends_capture : 1;
};
CallKind kind_of_call(std::string_view name);

// As analysis/tables/range_label.sql, which takes too long for a million names.
std::string label_of(std::string_view name);
// With * for each number or id, such as a UUID.
std::string pattern_of(std::string_view label);
// The same for names that differ only in their numbers.
int64_t form_of(std::string_view name);
bool is_data_loader(std::string_view label);

}  // namespace kernwire::engine::derive
