#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "agent/probe/layout.h"
#include "common/records/batch_builder.h"

namespace kernwire::agent {

// A name that a probe has defined. Shared, since an open range may outlast the table.
class ProbeName : public Name {
 public:
  using Name::Name;

  // The name without the version that CUPTI appends to runtime calls: cudaMalloc_v3020 becomes
  // cudaMalloc.
  const Name& as_api_call() const;
  enum class ApiRole { kOther, kLaunch, kGraphLaunch, kBeginCapture, kPoll, kAllocation };
  ApiRole api_role() const;
  bool is_of_runtime() const { return text().starts_with("cuda") || text().starts_with("__cuda"); }

 private:
  mutable std::optional<Name> api_call_;
  mutable ApiRole api_role_ = ApiRole::kOther;
};

// The tables number a process's stacks from 0.
inline int64_t stored_stack(probe::StackId stack) {
  return stack == probe::kNoStack ? kNull : int64_t{stack} - 1;
}

using SharedName = std::shared_ptr<const ProbeName>;

// One writer's names.
class NameTable {
 public:
  // False if the probe could not have sent this.
  bool define(probe::NameId id, std::string_view text);
  // Null for 0, or an id that was never defined.
  const SharedName& operator[](probe::NameId id) const {
    return names_[id < names_.size() ? id : 0];
  }
  std::string text(probe::NameId id) const;

 private:
  std::vector<SharedName> names_ = {nullptr};
  size_t bytes_ = 0;
};

}  // namespace kernwire::agent
