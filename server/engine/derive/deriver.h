#pragma once

#include "server/engine/derive/slice.h"

namespace kernwire::engine::derive {

// Makes one summary, whose tallies become the tables derived.NAME. Each is in a file of summaries/,
// and analysis/summaries.cc says which givens it needs.
struct Deriver {
  // Adds it to those that can be found by name.
  struct Registration {
    explicit Registration(Deriver deriver);
  };
  // Throws Error.
  static const Deriver& named(const std::string& name);

  std::string name;
  std::vector<Layout> layouts;
  // It has one of these two. The first needs no other piece, and follows no filter.
  void (*of_piece)(Context&, Piece&, Summary&) = nullptr;
  void (*of_slice)(Slice&, Summary&) = nullptr;
  bool follows_filter = true;
  // False if the slices' summaries have few keys in common, so that merging them saves nothing.
  bool shrinks = true;
  // A piece's summary is not the same in a small session as in a large one.
  bool depends_on_size = false;
  // For what only the whole session's summary can tell.
  void (*finish)(Summary&, bool is_exact) = nullptr;
};

}  // namespace kernwire::engine::derive
