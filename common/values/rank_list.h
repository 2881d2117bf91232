#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace kernwire {

// Some ranks, as users write them: "0,8-15".
class RankList {
 public:
  struct Range {
    int64_t first;
    int64_t last;
  };

  // Throws UsageError.
  static RankList parse(std::string_view text);

  // Extends the last range if the new one continues it.
  void add(int64_t first, int64_t last);
  bool contains(int64_t rank) const;
  const std::vector<Range>& ranges() const { return ranges_; }
  std::string text() const;

 private:
  std::vector<Range> ranges_;
};

}  // namespace kernwire
