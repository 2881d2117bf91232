#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace kernwire::agent {

// Makes orphans below us our own children, so that a daemon can't leave the tree.
void adopt_orphans();

// Living processes only.
std::vector<pid_t> descendants_of(pid_t root);

// 0 if it has none, or is gone.
pid_t parent_of(pid_t pid);

// Empty if it can't be read.
std::vector<std::string> command_line_of(pid_t pid);

}  // namespace kernwire::agent
