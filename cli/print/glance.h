#pragma once

#include "cli/print/narrative.h"

namespace kernwire::cli {

// The default report as people see it: one screen, however many GPUs and ranks there are.
class Glance {
 public:
  explicit Glance(Narrative& out) : out_(out) {}

  // Each of the report's tables, in their order.
  void print(const Table& table);
  // Names the sections that tell more.
  void finish();

 private:
  Narrative& out_;
  // The sections that finish() suggests instead of the usual ones. Set if the last section shown
  // has `see_also`.
  Words see_also_;
};

}  // namespace kernwire::cli
