#include "agent/probe/system.h"

#include <link.h>
#include <malloc.h>
#include <sys/resource.h>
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

sigset_t handled_signals() {
  sigset_t handled;
  sigemptyset(&handled);
  for (int number = 1; number < NSIG; ++number) {
    struct sigaction action{};
    if (sigaction(number, nullptr, &action) == 0 && action.sa_handler != SIG_DFL &&
        action.sa_handler != SIG_IGN) {
      sigaddset(&handled, number);
    }
  }
  for (const int fault : {SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP})
    sigdelset(&handled, fault);
  return handled;
}

int create_own_thread(pthread_t* thread, const pthread_attr_t* attributes, void* (*body)(void*),
                      void* argument) {
  sigset_t all;
  sigfillset(&all);
  const SignalsBlocked in_the_new_thread(all);
  if (attributes != nullptr || !address_space_is_limited()) {
    return pthread_create(thread, attributes, body, argument);
  }
  // By default the size would follow `ulimit -s`. This is what glibc uses when that is unlimited.
  constexpr size_t kStackBytes = 2 << 20;
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, kStackBytes);
  const int result = pthread_create(thread, &small, body, argument);
  pthread_attr_destroy(&small);
  // A stack also holds the program's thread-local variables, which may need more.
  return result == EINVAL ? pthread_create(thread, nullptr, body, argument) : result;
}

void share_malloc_arenas_if_space_is_short() {
  constexpr rlim_t kPlenty = rlim_t{8} << 30;
  rlimit limit{};
  if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur < kPlenty) mallopt(M_ARENA_MAX, 1);
}

bool address_space_is_limited() {
  rlimit limit{};
  return getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

}  // namespace kernwire::probe
