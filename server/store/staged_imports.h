#pragma once

#include <set>

#include "server/base/periodic.h"
#include "server/store/store.h"

namespace kernwire::server {

// Makes an import appear whole or not at all. Until it has finished, the import is the creator of
// its new sources, and such sources are in no list or snapshot. Thread-safe. Everything throws
// Error.
class StagedImports {
 public:
  // One import. Unless it has finished, its sources go with this object.
  class Stage {
   public:
    explicit Stage(StagedImports& imports);
    Stage(const Stage&) = delete;
    ~Stage();

    const std::string& creator() const { return creator_; }
    // Shows all the sources at once, as `creator`'s. Throws if any of them has been removed.
    // Returns their sessions.
    std::set<std::string> finish(const std::set<std::string>& sources, const std::string& creator);

   private:
    StagedImports& imports_;
    const std::string creator_;
    bool has_finished_ = false;
  };

  explicit StagedImports(Store& store);

  // Removes what crashed collectors have staged. In a pool it does this by itself too.
  void remove_abandoned();

 private:
  std::set<std::string> open_stages();
  void keep_alive();

  Store& store_;
  std::mutex mutex_;
  std::set<std::string> open_;  // by creator
  std::optional<Periodic> keeping_alive_;
  std::optional<Periodic> removing_;
};

// A source can't be added to while another import has it staged.
class SourceIsStaged : public Error {
 public:
  SourceIsStaged()
      : Error(ErrorCode::kUnavailable,
              "another import of this run is under way. Try again when it has ended.") {}
};

}  // namespace kernwire::server
