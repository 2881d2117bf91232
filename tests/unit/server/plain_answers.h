// Holds derived answers against those of plain_sql/, which reads every record each time and keeps
// nothing. A file there stands in for the product's of the same name.
#pragma once

#include <map>

#include "kernwire/v1/collector.pb.h"
#include "tests/unit/server/store_fixture.h"

namespace kernwire::server {

class PlainAnswers : public StoreFixture {
 protected:
  using Answers = std::map<std::string, v1::TablePart>;  // by section
  using Statements = std::vector<internal::Statement>;

  // Every section that reads summaries, and `rules`, which has each rule's findings however small.
  // `filter` is a ReportFilter in protobuf's text format.
  static Statements derived_report(const std::string& filter = "");
  static Statements plain_report(const std::string& filter = "");
  static Statements plain_diff(const std::string& base, const std::string& other);

  Answers answer(const Statements& statements, DerivationSizes sizes = {},
                 const std::vector<std::string>& sessions = {kSession});

  // Rows may come in any order. `ignored` is a pattern for SECTION.COLUMN.
  static void expect_same(const Answers& expected, const Answers& found,
                          const std::string& ignored = "", double median_error = 0);

  size_t kept_files() const;
};

}  // namespace kernwire::server
