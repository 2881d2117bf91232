#pragma once

#include <functional>
#include <optional>

#include "kernwire/v1/collector.pb.h"

namespace kernwire::server {

// Passes on a report's tables. It holds back those whose worst rows need not be their first, and
// cuts them to the worst. One that fits keeps its order.
class RowLimit {
 public:
  // A limit of 0 cuts nothing.
  RowLimit(size_t limit, std::function<void(const v1::TablePart&)> emit)
      : limit_(limit), emit_(std::move(emit)) {}

  void add(const v1::TablePart& part);
  // To be called after the last part.
  void finish_table();

 private:
  void cut();

  const size_t limit_;
  const std::function<void(const v1::TablePart&)> emit_;
  std::optional<v1::TablePart> held_;
};

}  // namespace kernwire::server
