#include "server/web/progress_board.h"

#include <gtest/gtest.h>

namespace kernwire::web {
namespace {

TEST(ProgressBoard, HoldsACallsShareUntilItsRowsComeOrItEnds) {
  ProgressBoard board;
  int passed = 0;
  TableSink sink = board.watch("mine", [&passed](const v1::TablePart&) { ++passed; });
  EXPECT_EQ(board.share_of("mine"), std::nullopt);

  v1::TablePart progress;
  progress.set_progress(0.25);
  sink(progress);
  EXPECT_EQ(board.share_of("mine"), 0.25);
  EXPECT_EQ(board.share_of("another"), std::nullopt);
  EXPECT_EQ(passed, 0);

  sink(v1::TablePart());
  EXPECT_EQ(board.share_of("mine"), std::nullopt);
  EXPECT_EQ(passed, 1);

  sink(progress);
  sink = nullptr;
  EXPECT_EQ(board.share_of("mine"), std::nullopt);
}

}  // namespace
}  // namespace kernwire::web
