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
  // What to offer in place of the usual, if nothing but a section with its own offers was shown.
  Words see_also_;
};

}  // namespace kernwire::cli
