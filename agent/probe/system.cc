#include "agent/probe/system.h"

#include <link.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace kernwire::probe {

uint32_t current_thread_id() {
  return static_cast<uint32_t>(syscall(SYS_gettid));
}

std::string loaded_library(std::string_view name_prefix) {
  struct Search {
    std::string_view prefix;
    const char* found;
  } search{name_prefix, ""};
  dl_iterate_phdr(
      [](dl_phdr_info* library, size_t, void* context) {
        auto& wanted = *static_cast<Search*>(context);
        const std::string_view path = library->dlpi_name;
        if (!path.substr(path.rfind('/') + 1).starts_with(wanted.prefix)) return 0;
        wanted.found = library->dlpi_name;
        return 1;
      },
      &search);
  return search.found;
}

}  // namespace kernwire::probe
