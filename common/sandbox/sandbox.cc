#include "common/sandbox/sandbox.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <array>
#include <cerrno>
#include <memory>

#include "common/os/error.h"
#include "common/os/files.h"

namespace kernwire {
namespace {

constexpr std::array kForbiddenCalls = {"creat",
                                        "openat2",
                                        "open_by_handle_at",
                                        "truncate",
                                        "ftruncate",
                                        "fallocate",
                                        "unlink",
                                        "unlinkat",
                                        "rename",
                                        "renameat",
                                        "renameat2",
                                        "mkdir",
                                        "mkdirat",
                                        "rmdir",
                                        "link",
                                        "linkat",
                                        "symlink",
                                        "symlinkat",
                                        "mknod",
                                        "mknodat",
                                        "chmod",
                                        "fchmod",
                                        "fchmodat",
                                        "chown",
                                        "fchown",
                                        "fchownat",
                                        "lchown",
                                        "socket",
                                        "connect",
                                        "execve",
                                        "execveat",
                                        "ptrace",
                                        "kill",
                                        "process_vm_readv",
                                        "process_vm_writev",
                                        "io_uring_setup"};

// None of them takes a path, makes a socket or reaches another process.
constexpr std::array kDescriptorCalls = {"read",
                                         "pread64",
                                         "write",
                                         "lseek",
                                         "close",
                                         "sendto",
                                         "recvfrom",
                                         "recvmsg",
                                         "brk",
                                         "mmap",
                                         "mremap",
                                         "munmap",
                                         "mprotect",
                                         "madvise",
                                         "futex",
                                         "rseq",
                                         "set_robust_list",
                                         "sched_yield",
                                         "sched_getaffinity",
                                         "getpid",
                                         "gettid",
                                         "rt_sigaction",
                                         "rt_sigprocmask",
                                         "rt_sigreturn",
                                         "sigaltstack",
                                         "restart_syscall",
                                         "clock_gettime",
                                         "gettimeofday",
                                         "getrandom",
                                         "exit",
                                         "exit_group"};

using Filter = std::unique_ptr<void, decltype(&seccomp_release)>;

void restrict_reading(const std::vector<std::string>& readable) {
  // All the rights of Landlock's first version.
  const landlock_ruleset_attr handled{(LANDLOCK_ACCESS_FS_MAKE_SYM << 1) - 1};
  const UniqueFd rules(
      static_cast<int>(syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0)));
  if (!rules) return;  // DuckDB's allowed_paths still holds
  for (const std::string& path : readable) {
    const UniqueFd file = open_file(path, O_PATH);
    const landlock_path_beneath_attr rule{LANDLOCK_ACCESS_FS_READ_FILE, file.get()};
    if (syscall(SYS_landlock_add_rule, rules.get(), LANDLOCK_RULE_PATH_BENEATH, &rule, 0) != 0) {
      throw_errno("cannot allow reading " + path);
    }
  }
  if (syscall(SYS_landlock_restrict_self, rules.get(), 0) != 0) throw_errno("cannot use Landlock");
}

// False on a kernel without seccomp.
bool forbid_changes() {
  const Filter filter(seccomp_init(SCMP_ACT_ALLOW), seccomp_release);
  const uint32_t deny = SCMP_ACT_ERRNO(EACCES);
  bool ok = filter != nullptr;
  // libseccomp passes over calls that this architecture lacks.
  for (const char* name : kForbiddenCalls) {
    ok = ok && seccomp_rule_add(filter.get(), deny, seccomp_syscall_resolve_name(name), 0) == 0;
  }
  for (const auto& [name, flags_argument] : {std::pair("open", 1U), {"openat", 2U}}) {
    for (const scmp_datum_t flag : {O_WRONLY, O_RDWR, O_CREAT, O_TRUNC}) {
      const scmp_arg_cmp has_flag{flags_argument, SCMP_CMP_MASKED_EQ, flag, flag};
      ok = ok && seccomp_rule_add_array(filter.get(), deny, seccomp_syscall_resolve_name(name), 1,
                                        &has_flag) == 0;
    }
  }
  return ok && seccomp_load(filter.get()) == 0;
}

void set_limit(int resource, uint64_t value) {
  const rlimit limit{value, value};
  setrlimit(static_cast<__rlimit_resource>(resource), &limit);
}

}  // namespace

void limit_memory(uint64_t bytes) {
  set_limit(RLIMIT_CORE, 0);
#ifndef KERNWIRE_SANITIZED
  // This counts what is mapped, which for an allocator and its threads is well above what is used.
  set_limit(RLIMIT_DATA, bytes + bytes / 2 + (uint64_t{512} << 20));
#else
  (void)bytes;  // the sanitizers map terabytes
#endif
}

void enter_sandbox(const std::vector<std::string>& readable) {
  set_limit(RLIMIT_FSIZE, 0);
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  restrict_reading(readable);
  // Without it, the file size limit above and DuckDB's settings remain.
  forbid_changes();
}

bool keep_only_descriptors() {
  // On ENOSYS, glibc starts a thread with clone in place of clone3, whose flags no filter can see.
  const Filter filter(seccomp_init(SCMP_ACT_ERRNO(ENOSYS)), seccomp_release);
  bool ok = filter != nullptr;
  const auto allow = [&](const char* name, std::initializer_list<scmp_arg_cmp> conditions) {
    ok = ok &&
         seccomp_rule_add_array(filter.get(), SCMP_ACT_ALLOW, seccomp_syscall_resolve_name(name),
                                conditions.size(), std::data(conditions)) == 0;
  };
  for (const char* name : kDescriptorCalls) allow(name, {});
  allow("clone", {{0, SCMP_CMP_MASKED_EQ, CLONE_THREAD, CLONE_THREAD}});
  allow("fcntl", {{1, SCMP_CMP_EQ, F_DUPFD_CLOEXEC, 0}});
  // Reading our own limits, so that an error can name the one to raise.
  allow("prlimit64", {{0, SCMP_CMP_EQ, 0, 0}, {2, SCMP_CMP_EQ, 0, 0}});
#ifdef KERNWIRE_SANITIZED
  // UBSan tells whether memory can be read by writing it to a pipe.
  for (const char* name : {"pipe", "pipe2"}) allow(name, {});
#endif
  return ok && seccomp_load(filter.get()) == 0;
}

}  // namespace kernwire
