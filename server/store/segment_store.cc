#include "server/store/segment_store.h"

#include <mutex>

#include "common/os/error.h"

namespace kernwire::server {
namespace {

class LocalSegmentStore final : public SegmentStore {
 public:
  explicit LocalSegmentStore(fs::path root) : root_(std::move(root)) { make_directories(root_); }

  void put(const fs::path& file, const std::string& key) override {
    const fs::path target = root_ / key;
    sync_path(file);
    const std::lock_guard lock(folders_);
    make_directories(target.parent_path());
    if (rename(file.c_str(), target.c_str()) != 0) throw_errno("cannot write " + target.string());
    sync_path(target.parent_path());
  }

  LocalFile open(const std::string& key) override { return {root_ / key}; }
  bool forget_copy(const std::string&) override { return false; }
  int64_t room() const override { return INT64_MAX; }
  size_t transfers_at_once() const override { return 1; }
  std::string describe_damage(const std::string& key) const override {
    return "The collector's file segments/" + key + " is missing or has changed on its disk";
  }

  void remove(const std::string& key) override {
    const fs::path target = root_ / key;
    unlink(target.c_str());
    const std::lock_guard lock(folders_);
    rmdir(target.parent_path().c_str());  // only if it is empty
  }

  void list(const std::function<void(const std::vector<std::string>&)>& on_page) override {
    std::vector<std::string> found;
    for (const auto& entry : fs::recursive_directory_iterator(root_)) {
      if (entry.is_regular_file()) found.push_back(entry.path().lexically_relative(root_));
    }
    on_page(found);
  }

 private:
  const fs::path root_;
  std::mutex folders_;
};

}  // namespace

std::unique_ptr<SegmentStore> open_local_segment_store(const fs::path& root) {
  return std::make_unique<LocalSegmentStore>(root);
}

}  // namespace kernwire::server
