#include "tests/bench/feed_pattern.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <fstream>

namespace feeding {

Pattern::Pattern(const char* path) {
  std::ifstream file(path);
  for (std::string name; std::getline(file, name) && !name.empty();) names.push_back(name);
  for (Event e{}; file >> e.kind >> e.start >> e.end >> e.name >> e.correlation >> e.lane >>
                  e.bytes >> e.registers >> e.grid[0] >> e.grid[1] >> e.grid[2] >> e.block[0] >>
                  e.block[1] >> e.block[2];) {
    events.push_back(e);
    period = std::max(period, e.end);
    correlations = std::max(correlations, e.correlation);
  }
  if (!events.empty() && file.eof()) return;
  std::fprintf(stderr, "%s is not a pattern.\n", path);
  std::exit(2);
}

void Warp::begin_next_repeat() {
  constexpr int64_t kMostChange = kKnotNs / 20;
  int64_t time = knots_.back();
  for (int64_t& knot : knots_) {
    knot = time;
    time += kKnotNs - kMostChange + static_cast<int64_t>(random_() % (2 * kMostChange));
  }
}

}  // namespace feeding
