#include "agent/process_tree.h"

#include <sys/prctl.h>

#include <map>

#include "common/files.h"
#include "common/text.h"

namespace kernwire::agent {
namespace {

fs::path proc(pid_t pid) {
  return fs::path("/proc") / std::to_string(pid);
}

// The fields of /proc/PID/stat from the state on. The name before them may hold anything.
std::vector<std::string> status_of(pid_t pid) {
  const std::string stat = read_file(proc(pid) / "stat").value_or("");
  return split(std::string_view(stat).substr(stat.rfind(')') + 1), ' ');
}

bool is_alive(pid_t pid) {
  const std::vector<std::string> status = status_of(pid);
  // A process whose first thread has ended shows as a zombie while the others run.
  return !status.empty() && (status[0] != "Z" || list_directory(proc(pid) / "task").size() > 1);
}

std::vector<pid_t> listed_children(pid_t pid) {
  std::vector<pid_t> children;
  for (const fs::path& task : list_directory(proc(pid) / "task")) {
    for (const std::string& word : split(read_file(task / "children").value_or(""), ' ')) {
      if (const auto child = parse_integer(word)) children.push_back(static_cast<pid_t>(*child));
    }
  }
  return children;
}

// Slower, for kernels that do not list children.
std::map<pid_t, std::vector<pid_t>> scan_all_processes() {
  std::map<pid_t, std::vector<pid_t>> children;
  for (const fs::path& entry : list_directory("/proc")) {
    const auto pid = static_cast<pid_t>(parse_integer(entry.filename().native()).value_or(0));
    if (pid > 0) children[parent_of(pid)].push_back(pid);
  }
  return children;
}

}  // namespace

void adopt_orphans() {
  prctl(PR_SET_CHILD_SUBREAPER, 1);
}

std::vector<pid_t> descendants_of(pid_t root) {
  static const bool kernel_lists_children = access("/proc/thread-self/children", R_OK) == 0;
  std::map<pid_t, std::vector<pid_t>> scanned;
  if (!kernel_lists_children) scanned = scan_all_processes();
  std::vector<pid_t> found = {root};
  for (size_t i = 0; i < found.size(); ++i) {
    const std::vector<pid_t> children =
        kernel_lists_children ? listed_children(found[i]) : std::move(scanned[found[i]]);
    found.insert(found.end(), children.begin(), children.end());
  }
  std::erase_if(found, [root](pid_t pid) { return pid == root || !is_alive(pid); });
  return found;
}

pid_t parent_of(pid_t pid) {
  const std::vector<std::string> status = status_of(pid);
  return status.size() < 2 ? 0 : static_cast<pid_t>(parse_integer(status[1]).value_or(0));
}

std::vector<std::string> command_line_of(pid_t pid) {
  return split(read_file(proc(pid) / "cmdline").value_or(""), '\0');
}

}  // namespace kernwire::agent
