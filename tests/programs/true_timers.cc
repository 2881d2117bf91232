// Preloaded before libfaketime. Where that changes a clock's speed, it loses a timer that is due
// already when it is set. Our timers are on the monotonic clock, which is not faked anyway.
#include <sys/syscall.h>
#include <unistd.h>

extern "C" int timerfd_settime(int timer, int flags, const void* value, void* before) {
  return static_cast<int>(syscall(SYS_timerfd_settime, timer, flags, value, before));
}
