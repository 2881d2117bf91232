#pragma once

#include "cli/print/narrative.h"

namespace kernwire::cli {

// Prints the sections that a person asked for, and their companions, as their parts come.
class NamedSections {
 public:
  NamedSections(Narrative& out, Words asked, bool may_condense)
      : out_(out), asked_(std::move(asked)), may_condense_(may_condense) {}

  // The sections to request: `notes`, which may explain the others, and then those that were asked
  // for.
  Words needed() const;
  void add(const v1::TablePart& part);
  // To be called after the last part.
  void finish_table();

 private:
  bool was_asked(const std::string& section) const;
  void print(const Table& table);

  Narrative& out_;
  const Words asked_;
  const bool may_condense_;
  std::vector<Table> open_;  // none or one
  // For a section that lists every record, which is printed without being held.
  std::unique_ptr<TableWriter> streamed_;
};

}  // namespace kernwire::cli
