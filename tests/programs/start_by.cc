// start_by FUNCTION PROGRAM [ARGUMENT…]: starts the program with that function of libc's. execl and
// its like take up to eight arguments. For system and popen, PROGRAM is a shell command.
#include <fcntl.h>
#include <spawn.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#ifndef STATICALLY_LINKED
extern "C" decltype(posix_spawn) old_posix_spawn, old_posix_spawnp;
__asm__(".symver old_posix_spawn, posix_spawn@GLIBC_2.2.5");
__asm__(".symver old_posix_spawnp, posix_spawnp@GLIBC_2.2.5");
#endif

namespace {

int as_exit_code(int status) {
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

void replace_by(std::string_view function, char** command, int words) {
  if (function == "execv") execv(*command, command);
  if (function == "execve") execve(*command, command, environ);
  if (function == "execvp") execvp(*command, command);
  if (function == "execvpe") execvpe(*command, command, environ);
  if (function == "fexecve") fexecve(open(*command, O_PATH), command, environ);
#if __GLIBC_PREREQ(2, 34)
  if (function == "execveat") execveat(open("/", O_PATH), *command + 1, command, environ, 0);
#endif
  std::array<char*, 9> a{};
  std::copy_n(command, std::min<size_t>(words, a.size()), a.begin());
  if (function == "execl")
    execl(a[0], a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], nullptr);
  if (function == "execlp")
    execlp(a[0], a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], nullptr);
  if (function == "execle" && words == 1) execle(a[0], a[0], nullptr, environ);
}

int spawn_by(std::string_view function, char** command) {
  decltype(&posix_spawn) spawn = nullptr;
  if (function == "posix_spawn") spawn = posix_spawn;
  if (function == "posix_spawnp") spawn = posix_spawnp;
#ifndef STATICALLY_LINKED
  if (function == "old_posix_spawn") spawn = old_posix_spawn;
  if (function == "old_posix_spawnp") spawn = old_posix_spawnp;
#endif
  pid_t child = 0;
  int status = 0;
  if (spawn == nullptr || spawn(&child, *command, nullptr, nullptr, command, environ) != 0)
    return 127;
  return waitpid(child, &status, 0) == child ? as_exit_code(status) : 1;
}

// NOLINTBEGIN(bugprone-command-processor, bugprone-signal-handler): that is the point
int read_from(const char* command) {
  FILE* output = popen(command, "r");
  if (output == nullptr) return 127;
  for (int byte = 0; (byte = std::fgetc(output)) != EOF;) std::putchar(byte);
  return as_exit_code(pclose(output));
}

// As a crash handler does, on a small stack of its own that has a guard page below it.
int run_in_handler(const char* command) {
  static const char* const pending = command;
  const size_t page = getpagesize();
  const size_t bytes = std::max<size_t>(getauxval(AT_MINSIGSTKSZ), 4096) + 4096;
  auto* memory = static_cast<char*>(
      mmap(nullptr, 16 * page + bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  const stack_t stack = {.ss_sp = memory + 16 * page, .ss_size = bytes};
  mprotect(stack.ss_sp, bytes, PROT_READ | PROT_WRITE);
  sigaltstack(&stack, nullptr);
  struct sigaction action{};
  action.sa_handler = [](int) { _exit(as_exit_code(std::system(pending))); };
  action.sa_flags = SA_ONSTACK;
  sigaction(SIGUSR1, &action, nullptr);
  std::raise(SIGUSR1);
  return 127;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  const std::string_view function = argv[1];
  char** command = argv + 2;
  if (function == "system") return as_exit_code(std::system(*command));
  if (function == "system_in_handler") return run_in_handler(*command);
  if (function == "popen") return read_from(*command);
  replace_by(function, command, argc - 2);
  return spawn_by(function, command);
}
// NOLINTEND(bugprone-command-processor, bugprone-signal-handler)
