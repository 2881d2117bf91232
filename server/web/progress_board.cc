#include "server/web/progress_board.h"

#include <memory>

namespace kernwire::web {

TableSink ProgressBoard::watch(const std::string& name, TableSink sink) {
  const std::shared_ptr<void> tidy(nullptr, [this, name](void*) { note(name, std::nullopt); });
  return [this, name, tidy, sink = std::move(sink)](const v1::TablePart& part) {
    if (part.has_progress()) return note(name, part.progress());
    note(name, std::nullopt);
    sink(part);
  };
}

std::optional<double> ProgressBoard::share_of(const std::string& name) {
  const std::lock_guard lock(mutex_);
  const auto found = shares_.find(name);
  return found != shares_.end() ? std::optional(found->second) : std::nullopt;
}

void ProgressBoard::note(const std::string& name, std::optional<double> share) {
  const std::lock_guard lock(mutex_);
  if (share) {
    shares_[name] = *share;
  } else {
    shares_.erase(name);
  }
}

}  // namespace kernwire::web
