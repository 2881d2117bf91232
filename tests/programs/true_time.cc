// true_time SECONDS: ten times a second, makes a few NVTX marks whose names are the time by the
// kernel's clock, whatever libfaketime tells the rest of the process. A mark is made after its name
// was read, and before the next one's was.
#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <string>

int main(int argc, char** argv) {
  if (argc != 2) return std::fprintf(stderr, "usage: true_time SECONDS\n"), 2;
  const auto unfaked = reinterpret_cast<decltype(&clock_gettime)>(
      dlsym(dlopen("libc.so.6", RTLD_NOW), "clock_gettime"));
  for (int bursts = std::stoi(argv[1]) * 10; bursts > 0; --bursts) {
    for (int i = 0; i < 10; ++i) {
      timespec now{};
      unfaked(CLOCK_REALTIME, &now);
      nvtxMarkA(std::to_string(now.tv_sec * 1'000'000'000 + now.tv_nsec).c_str());
    }
    usleep(100'000);
  }
}
