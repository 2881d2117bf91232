#pragma once

#include "agent/delivery/outbox.h"
#include "tests/unit/support.h"

namespace kernwire::agent {

// An outbox over a spool in memory, and what the collector would get from it.
class OutboxFixture : public testing::Test {
 protected:
  explicit OutboxFixture(uint64_t spool_bytes = Spool::kDefaultBytes)
      : spool_({}, {}, spool_bytes) {}

  // Every batch so far, checked as the collector checks it.
  std::vector<v1::Batch> shipped();
  // These columns of a record table, joined by "|", with names and times spelt out.
  std::vector<std::string> rows(std::string_view table_name,
                                const std::vector<std::string_view>& columns);
  // The latest count for each cause.
  std::map<std::string, int64_t> losses();

  int64_t origin_ = 0;  // subtracted from the times in rows()
  Spool spool_;
  Outbox outbox_{spool_};
};

}  // namespace kernwire::agent
