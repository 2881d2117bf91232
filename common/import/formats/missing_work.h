#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace kernwire::readers {

// What a file shows of why it has no kernels. It may have had GPU work all the same.
struct MissingWork {
  // `result` is kNull where the file gives none.
  void add_call(std::string_view name, int64_t result);
  // The message of the note `no_kernels`. Empty if there is nothing to explain.
  std::string explain() const;

  bool has_kernels = false;
  bool has_transfers = false;
  bool has_counters = false;
  bool is_cut_short = false;
  std::string readers_cause;  // a cause from the reader, which overrides any other
  int64_t launches = 0;
  int64_t failed_launches = 0;
  int64_t transfer_calls = 0;
};

}  // namespace kernwire::readers
