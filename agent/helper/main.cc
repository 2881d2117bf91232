#include <sys/resource.h>

#include <cstdio>

#include "agent/helper/jobs.h"
#include "common/text/text.h"

int main(int argc, char** argv) {
  using namespace kernwire::helper;
  const std::vector<std::string> words(argv + 1, argv + argc);
  const std::string job = words.empty() ? "" : words[0];
  // A library that crashes under test should leave no core in the user's folder.
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  if (job == "gpus") return list_gpus();
  if (job == "symbols") return find_symbols();
  if (job == "driver") return check_driver();
  if (job == "cupti" && words.size() == 2) return check_cupti(words[1]);
  if (job == "self-test" && words.size() == 2) return self_test(words[1]);
  if (job == "health" && words.size() == 2) {
    return watch_health(kernwire::parse_integer(words[1]).value_or(0));
  }
  if (job == "counters" && words.size() >= 3) {
    return answer_about_counters(words[1], words[2], {words.begin() + 3, words.end()});
  }
  if (job == "relay") {
    std::vector<int> descriptors;
    for (size_t i = 1; i < words.size(); ++i) {
      descriptors.push_back(static_cast<int>(kernwire::parse_integer(words[i]).value_or(-1)));
    }
    return relay_output(descriptors);
  }
  std::fputs("kernwire-helper is for kernwire-agent to run.\n", stderr);
  return 2;
}
