#include "agent/probe/instruments/stacks/native_stack.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <gmock/gmock.h>
#include <sys/wait.h>

#include <array>
#include <thread>

namespace kernwire::probe {
namespace {

// Before glibc 2.35 there is no _dl_find_object.
Loader& loader(bool is_old) {
  static auto* const kOld = new Loader(nullptr);
  static auto* const kOwn =
      Loader::find_object_of_libc() != nullptr ? new Loader(Loader::find_object_of_libc()) : kOld;
  return is_old ? *kOld : *kOwn;
}

class NativeStackTest : public testing::TestWithParam<bool> {
 protected:
  NativeStack stack_{{}};
};

TEST_P(NativeStackTest, FindsTheFramesThatBacktraceFinds) {
  for (int walk = 0; walk < 2; ++walk) {
    std::array<uintptr_t, 256> found{};
    const int depth = backtrace(reinterpret_cast<void**>(found.data()), found.size());
    ASSERT_TRUE(stack_.has_room());
    ASSERT_TRUE(stack_.walk(Loader::Visit(loader(GetParam()))));
    std::vector<uintptr_t> ours;
    for (const NativeStack::Frame& frame : stack_.frames()) ours.push_back(frame.site->address);
    // The innermost differ, since the two were called from different places.
    const auto callers = std::span(found).first(depth).subspan(2);
    ASSERT_GT(ours.size(), callers.size());
    EXPECT_THAT(std::vector(ours.end() - std::ssize(callers), ours.end()),
                testing::ElementsAreArray(callers.begin(), callers.end()));
  }
}

TEST_P(NativeStackTest, NoticesThatALibraryHasGone) {
  void* library = dlopen(KERNWIRE_PLUGIN, RTLD_NOW);
  ASSERT_NE(library, nullptr);
  const auto address = reinterpret_cast<uintptr_t>(dlsym(library, "run_plugin"));
  const auto file = Loader::Visit(loader(GetParam())).file_at(address);
  ASSERT_TRUE(file);
  EXPECT_EQ(file->path, KERNWIRE_PLUGIN);
  EXPECT_THAT(file->version, testing::MatchesRegex("[0-9a-f]{16,}"));
  EXPECT_TRUE(Loader::Visit(loader(GetParam())).is_still_loaded(*file, address));
  dlclose(library);
  EXPECT_FALSE(Loader::Visit(loader(GetParam())).is_still_loaded(*file, address));
}

TEST_P(NativeStackTest, AForkedChildCanLoadLibraries) {
  Loader& used = loader(GetParam());
  std::atomic<bool> is_warm = false;
  const std::jthread visitor([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      const Loader::Visit visit(used);
      is_warm = true;
    }
  });
  while (!is_warm) std::this_thread::yield();
  for (int round = 0; round < 30; ++round) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(60);
      _exit(dlopen(KERNWIRE_PLUGIN, RTLD_NOW) == nullptr ? 1 : 0);
    }
    int status = -1;
    waitpid(child, &status, 0);
    ASSERT_EQ(status, 0);
  }
}

INSTANTIATE_TEST_SUITE_P(OwnAndOldGlibc, NativeStackTest, testing::Bool());

}  // namespace
}  // namespace kernwire::probe
