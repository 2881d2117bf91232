// What kernwire-helper does for the agent, each in a process of its own. Answers are lines of
// tab-separated fields on stdout.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace kernwire::helper {

// INDEX, UUID and NAME of each physical GPU.
int list_gpus();
// `usable`, `no_driver` or `no_gpu`, and the evidence.
int check_driver();
// `usable` and its version, or `unusable` and why.
int check_cupti(const std::string& path);

// Each line of stdin lists the UUIDs to watch from then on. Once a period, it prints UUID, TIME and
// METRIC=VALUE… for each GPU, or `failed` and why. With a period of 0 it does that only once.
int watch_health(int64_t period_ns);

// `question` is `check`, about the GPUs that the program `subject` will see, or `plan` or `search`,
// about the chip `subject`. `words` are counters' names, or what to search for. Lines:
//   chip NAME [PASSES]                   counter NAME METRIC,… named|member
//   obstacle CUPTI_RESULT TEXT           found NAME KIND UNIT DESCRIPTION
// and last `done`, `invalid MESSAGE` for a fault in the question, or `failed MESSAGE`.
int answer_about_counters(const std::string& question, const std::string& subject,
                          const std::vector<std::string>& words);

// For `kernwire doctor`: CHECK, STATUS and DETAIL for what only this host can see, and then one
// kernel launch.
int self_test(const std::string& spool);

// For each `PATH\0VERSION\0PID ADDRESS` and newline on stdin, a line: `places`, and then
// function=NAME, file=PATH and line=NUMBER for each. See host/symbol_finder.h.
int find_symbols();

// Copies each pipe to its file until every writer has gone. `descriptors` holds pairs of a pipe and
// a file.
int relay_output(const std::vector<int>& descriptors);

}  // namespace kernwire::helper
