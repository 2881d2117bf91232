// Stand-ins for what newer glibc headers and static libraries call but glibc 2.28 lacks.
// Every program and library gets its own hidden copy; see portable.cmake.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define STAND_IN __attribute__((weak, visibility("hidden")))

// The host's own versions are better where it has them. They are looked up at load time, because
// dlsym later could wait for a thread that is inside dlopen.
static int (*host_cond_clockwait)(pthread_cond_t*, pthread_mutex_t*, clockid_t,
                                  const struct timespec*);
static int (*host_find_object)(void*, void*);

__attribute__((constructor)) static void find_host_functions(void) {
  *(void**)&host_cond_clockwait = dlsym(RTLD_DEFAULT, "pthread_cond_clockwait");
  *(void**)&host_find_object = dlsym(RTLD_DEFAULT, "_dl_find_object");
  dlerror();
}

// Zero means "there may be threads", which is always safe.
STAND_IN char __libc_single_threaded = 0;

STAND_IN pid_t gettid(void) {
  return (pid_t)syscall(SYS_gettid);
}

STAND_IN int close_range(unsigned first, unsigned last, int flags) {
  enum { kCloseRangeCall = 436 };  // on every architecture
  return (int)syscall(kCloseRangeCall, first, last, flags);
}

STAND_IN void arc4random_buf(void* buffer, size_t size) {
  for (size_t done = 0; done < size;) {
    const ssize_t got = getrandom((char*)buffer + done, size - done, 0);
    if (got < 0 && errno != EINTR) abort();
    if (got > 0) done += (size_t)got;
  }
}

STAND_IN uint32_t arc4random(void) {
  uint32_t value = 0;
  arc4random_buf(&value, sizeof value);
  return value;
}

static struct timespec on_wall_clock(clockid_t clock, const struct timespec* deadline) {
  const long second = 1000000000;
  struct timespec now;
  struct timespec wall;
  clock_gettime(clock, &now);
  clock_gettime(CLOCK_REALTIME, &wall);
  const long nanoseconds = wall.tv_nsec + deadline->tv_nsec - now.tv_nsec + second;
  wall.tv_sec += deadline->tv_sec - now.tv_sec - 1 + nanoseconds / second;
  wall.tv_nsec = nanoseconds % second;
  return wall;
}

STAND_IN int pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex,
                                    clockid_t clock, const struct timespec* deadline) {
  if (host_cond_clockwait) return host_cond_clockwait(condition, mutex, clock, deadline);
  const struct timespec wall = on_wall_clock(clock, deadline);
  return pthread_cond_timedwait(condition, mutex, &wall);
}

STAND_IN int sem_clockwait(sem_t* semaphore, clockid_t clock, const struct timespec* deadline) {
  const struct timespec wall = on_wall_clock(clock, deadline);
  return sem_timedwait(semaphore, &wall);
}

#if __GLIBC_PREREQ(2, 35)
struct object_search {
  ElfW(Addr) address;
  struct dl_find_object* result;
};

static int match_object(struct dl_phdr_info* object, size_t size, void* data) {
  (void)size;
  const struct object_search* search = data;
  struct dl_find_object found = {0};
  for (const ElfW(Phdr)* part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum;
       ++part) {
    const ElfW(Addr) start = object->dlpi_addr + part->p_vaddr;
    if (part->p_type == PT_GNU_EH_FRAME) found.dlfo_eh_frame = (void*)start;
    if (part->p_type == PT_LOAD && search->address - start < part->p_memsz) {
      found.dlfo_map_start = (void*)start;
      found.dlfo_map_end = (void*)(start + part->p_memsz);
    }
  }
  *search->result = found;
  return found.dlfo_map_end != NULL;
}

// Only as much as the unwinder needs to throw exceptions.
STAND_IN int _dl_find_object(void* address, struct dl_find_object* result) {
  if (host_find_object) return host_find_object(address, result);
  struct object_search search = {(ElfW(Addr))address, result};
  return dl_iterate_phdr(match_object, &search) ? 0 : -1;
}
#endif

#if __GLIBC_PREREQ(2, 38)
// The headers rename these functions to C23 forms, which differ only in reading "0b" as binary.
#define C23_STRTO(type, name)                                             \
  type before_c23_##name(const char*, char**, int) __asm__(#name);        \
  STAND_IN type __isoc23_##name(const char* text, char** end, int base) { \
    return before_c23_##name(text, end, base);                            \
  }
C23_STRTO(long, strtol)
C23_STRTO(long long, strtoll)
C23_STRTO(unsigned long, strtoul)
C23_STRTO(unsigned long long, strtoull)

#define C23_SCANF(type, name)                                                    \
  int before_c23_##name(type, const char*, va_list) __asm__("__isoc99_v" #name); \
  STAND_IN int __isoc23_##name(type source, const char* format, ...) {           \
    va_list arguments;                                                           \
    va_start(arguments, format);                                                 \
    const int count = before_c23_##name(source, format, arguments);              \
    va_end(arguments);                                                           \
    return count;                                                                \
  }
C23_SCANF(const char*, sscanf)
C23_SCANF(FILE*, fscanf)
#endif
