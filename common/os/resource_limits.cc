#include "common/os/resource_limits.h"

#include <fmt/format.h>
#include <malloc.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <system_error>

#include "common/os/files.h"
#include "common/text/text.h"

namespace kernwire {
namespace {

constexpr int64_t kUnlimited = INT64_MAX;
// What glibc gives a thread when `ulimit -s` is unlimited.
constexpr size_t kStackBytes = 2 << 20;

struct Limit {
  std::string name;
  int64_t value = kUnlimited;
  int64_t used = 0;

  int64_t left() const { return value - used; }
};

Limit ulimit(char option, int resource, int64_t unit = 1) {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(static_cast<__rlimit_resource>(resource), &limit);
  return {fmt::format("`ulimit -{}`", option),
          limit.rlim_cur >= kUnlimited ? kUnlimited : static_cast<int64_t>(limit.rlim_cur) / unit};
}

// In KiB, as the shell has it.
Limit address_limit() {
  return std::ranges::min({ulimit('v', RLIMIT_AS, 1024), ulimit('d', RLIMIT_DATA, 1024)}, {},
                          &Limit::value);
}

Limit file_limit() {
  Limit limit = ulimit('n', RLIMIT_NOFILE);
  // The listing takes one itself, and is empty if there was none to take.
  const int64_t listed = std::ssize(list_directory("/proc/self/fd"));
  limit.used = listed > 0 ? listed - 1 : limit.value;
  return limit;
}

std::optional<int64_t> number_after(const fs::path& file, std::string_view label = {}) {
  const std::string text = read_file(file).value_or("");
  const size_t at = text.find(label);
  if (at == std::string::npos) return std::nullopt;
  const std::string_view rest = trim(std::string_view(text).substr(at + label.size()));
  return parse_integer(rest.substr(0, rest.find_first_of(" \t\n")));
}

int64_t count_own_tasks() {
  int64_t count = 0;
  for (const fs::path& process : list_directory("/proc")) {
    struct stat tasks{};
    if (parse_integer(process.filename().native()) &&
        stat((process / "task").c_str(), &tasks) == 0 && tasks.st_uid == getuid()) {
      count += static_cast<int64_t>(tasks.st_nlink) - 2;
    }
  }
  return count;
}

// The `pids.max` with the least room, of our control group and those above it.
Limit control_group_limit() {
  Limit tightest;
  for (const std::string& line : split(read_file("/proc/self/cgroup").value_or(""), '\n')) {
    const bool is_version_1 = line.find(":pids:/") != std::string::npos;
    if (!is_version_1 && !line.starts_with("0::/")) continue;
    const fs::path root = is_version_1 ? "/sys/fs/cgroup/pids" : "/sys/fs/cgroup";
    for (fs::path group = line.substr(line.find('/') + 1);; group = group.parent_path()) {
      const fs::path file = root / group / "pids.max";
      if (const auto most = number_after(file)) {
        const Limit limit{"the task limit in " + file.string(), *most,
                          number_after(root / group / "pids.current").value_or(0)};
        if (limit.left() < tightest.left()) tightest = limit;
      }
      if (!group.has_relative_path()) break;
    }
  }
  return tightest;
}

// The limit's current use is counted exactly only if less than `wanted` may be left.
Limit task_limit(int64_t wanted) {
  Limit user = getuid() == 0 ? Limit() : ulimit('u', RLIMIT_NPROC);
  // Counting is slow on a busy host, and the host's total is usually far enough from the limit.
  const auto on_host = number_after("/proc/loadavg", "/");
  if (user.value != kUnlimited)
    user.used = on_host && user.value - *on_host >= wanted ? *on_host : count_own_tasks();
  return std::ranges::min({user, control_group_limit()}, {}, &Limit::left);
}

std::string advice_for(const Limit& limit) {
  if (limit.value == kUnlimited) return {};
  return fmt::format("raise {}, which is {}", limit.name, limit.value);
}

}  // namespace

std::string shortage_of(const Room& wanted) {
  const auto check = [](const Limit& limit, int64_t amount, const char* what) -> std::string {
    if (amount == 0 || limit.left() >= amount) return {};
    return fmt::format("{} is {}, which leaves too {}. Raise it to {} or more.", limit.name,
                       limit.value, what, limit.used + amount);
  };
  std::string shortage = check(file_limit(), wanted.files, "few open files");
  if (shortage.empty())
    shortage = check(address_limit(), wanted.address_bytes / 1024, "little address space");
  if (shortage.empty())
    shortage = check(task_limit(wanted.tasks), wanted.tasks, "few processes and threads");
  return shortage;
}

std::string limit_to_raise(int error_number) {
  if (error_number == EMFILE) return advice_for(ulimit('n', RLIMIT_NOFILE));
  if (error_number == EFBIG) return advice_for(ulimit('f', RLIMIT_FSIZE, 1024));
  if (error_number == ENOMEM) return advice_for(address_limit());
  if (error_number != EAGAIN) return {};
  // A thread with no room for its stack fails in the same way.
  const Limit address = address_limit();
  const int64_t mapped = number_after("/proc/self/status", "VmSize:").value_or(0);
  if (address.value - mapped < static_cast<int64_t>(4 * kStackBytes / 1024))
    return advice_for(address);
  return advice_for(task_limit(kUnlimited));
}

std::string explain(const std::exception& error) {
  const auto with = [](const std::string& text, const std::string& advice) {
    return advice.empty() ? text : text + " (" + advice + ")";
  };
  if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr)
    return with("out of memory", limit_to_raise(ENOMEM));
  // Boost's errors are of a class of their own, so the text decides.
  std::string text = error.what();
  for (const int number : {EAGAIN, EMFILE, ENOMEM}) {
    if (text.find(std::generic_category().message(number)) != std::string::npos &&
        text.find("(raise ") == std::string::npos) {
      return with(text, limit_to_raise(number));
    }
  }
  return text;
}

int64_t address_space_limit() {
  const int64_t kibibytes = address_limit().value;
  return kibibytes == kUnlimited ? kUnlimited : kibibytes * 1024;
}

int64_t file_size_limit() {
  return ulimit('f', RLIMIT_FSIZE).value;
}

int64_t descriptors_above(int fd) {
  return ulimit('n', RLIMIT_NOFILE).value - fd - 1;
}

void fit_address_limit() {
  if (address_space_limit() == kUnlimited) return;
  // Each arena reserves 64 MiB.
  mallopt(M_ARENA_MAX, 1);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  pthread_setattr_default_np(&attributes);
  pthread_attr_destroy(&attributes);
}

}  // namespace kernwire
