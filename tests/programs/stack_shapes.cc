// stack_shapes WHAT [ARGUMENT…]: calls CUDA from stacks of many kinds. A kernel's grid says which
// launch it was. The tests find lines here by the comments at their ends.
#include <alloca.h>
#include <cuda.h>
#include <dlfcn.h>
#include <execinfo.h>
#include <pthread.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "examples/check_driver.h"

// It pushes a word that its unwind table omits, as hand-written code may.
extern "C" void call_misdescribed(size_t argument, void (*function)(size_t));
asm(R"(.pushsection .text
call_misdescribed: .cfi_startproc
  pushq $1234
  call *%rsi
  popq %rcx
  ret
  .cfi_endproc
.popsection)");

namespace {

CUcontext context = nullptr;
CUfunction kernel = nullptr;
volatile int returns = 0;

// After a call, this keeps the compiler from making it a jump, which would leave no frame.
void returned() {
  returns = returns + 1;
}

void start_cuda() {
  CUdevice device = 0;
  CUmodule module = nullptr;
  CHECK(cuInit(0));
  CHECK(cuDeviceGet(&device, 0));
  CHECK(cuDevicePrimaryCtxRetain(&context, device));
  CHECK(cuCtxSetCurrent(context));
  CHECK(cuModuleLoadData(
      &module,
      ".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry empty() { ret; }\n"));
  CHECK(cuModuleGetFunction(&kernel, module, "empty"));
}

[[gnu::noinline]] void launch(unsigned tag) {
  CHECK(cuLaunchKernel(kernel, tag, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr));
}

[[gnu::always_inline]] inline void inlined() {
  launch(1);  // in inlined
  returned();
}

[[gnu::noinline]] void with_inlining() {
  inlined();  // in with_inlining
}

[[gnu::noinline]] void with_alloca(size_t bytes) {
  static_cast<volatile char*>(alloca(bytes))[0] = 1;
  launch(2);  // in with_alloca
  returned();
}

// Only a DWARF expression can say where such a frame ends.
[[gnu::noinline]] void realigned(size_t bytes) {
  alignas(128) volatile char aligned = 0;
  static_cast<volatile char*>(alloca(bytes))[0] = aligned;
  launch(3);  // in realigned
  returned();
}

[[gnu::noinline]] void recurse(int depth) {
  depth == 0 ? launch(4) : recurse(depth - 1);
  returned();
}

[[gnu::noinline]] void use_memory() {
  std::array<char, 64> host{};
  CUdeviceptr memory = 0;
  CHECK(cuMemAlloc(&memory, host.size()));                // allocates
  CHECK(cuMemcpyHtoD(memory, host.data(), host.size()));  // copies
  CHECK(cuMemsetD8(memory, 0, host.size()));              // fills
  CHECK(cuCtxSynchronize());                              // waits
  CHECK(cuMemFree(memory));                               // frees
}

[[gnu::noinline]] void launch_and_throw() {
  launch(5);
  std::array<void*, 64> frames{};
  throw std::runtime_error(std::to_string(backtrace(frames.data(), frames.size())) + " frames");
}

[[gnu::noinline]] void shapes(int rounds) {
  for (int round = 0; round < rounds; ++round) {
    with_inlining();
    with_alloca(16 + 1000 * round);
    realigned(16 + 1000 * round);
    recurse(500);
    use_memory();
    try {
      launch_and_throw();
    } catch (const std::runtime_error& error) {
      std::printf("caught after %s\n", error.what());
    }
    std::thread([] {
      CHECK(cuCtxSetCurrent(context));
      launch(6);  // in a thread
      returned();
    }).join();
  }
}

// Each takes the place of the one before. PATH=NEW first moves the file NEW to PATH.
void plugins(char** paths) {
  for (unsigned tag = 1; *paths != nullptr; ++paths, ++tag) {
    std::string path = *paths;
    if (const size_t equals = path.find('='); equals != std::string::npos) {
      path.resize(equals);
      std::rename(*paths + equals + 1, path.c_str());
    }
    void* plugin = dlopen(path.c_str(), RTLD_NOW);
    auto* run =
        reinterpret_cast<void (*)(void (*)(unsigned), unsigned)>(dlsym(plugin, "run_plugin"));
    std::printf("%p\n", reinterpret_cast<void*>(run));
    if (path.ends_with("removed.so")) unlink(path.c_str());
    run(launch, tag);
    dlclose(plugin);
  }
}

// Launches with only about this much of a thread's stack left.
void launch_with_room(size_t bytes) {
  const auto body = [](void* room) -> void* {
    CHECK(cuCtxSetCurrent(context));
    pthread_attr_t attributes;
    void* start = nullptr;
    size_t size = 0;
    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_getstack(&attributes, &start, &size);
    const size_t left = reinterpret_cast<char*>(&size) - static_cast<char*>(start);
    static_cast<volatile char*>(alloca(left - *static_cast<size_t*>(room)))[0] = 1;
    launch(*static_cast<size_t*>(room));
    returned();
    return nullptr;
  };
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 64 << 10);
  pthread_t thread = 0;
  if (pthread_create(&thread, &small, body, &bytes) == 0) pthread_join(thread, nullptr);
}

void launch_from_odd_places() {
  std::vector<char> stack(256 << 10);
  ucontext_t caller;
  ucontext_t fibre;
  getcontext(&fibre);
  fibre.uc_stack = {.ss_sp = stack.data(), .ss_size = stack.size()};
  fibre.uc_link = &caller;
  makecontext(&fibre, [] { launch(1); }, 0);
  swapcontext(&caller, &fibre);
  std::signal(SIGUSR1, [](int) { launch(2); });  // NOLINT(bugprone-signal-handler)
  std::raise(SIGUSR1);
  launch(3);
}

// The low bits of `path` choose the frames.
[[gnu::noinline]] void branch(unsigned path, int depth) {
  if (depth == 0) {
    launch(7);
  } else if (path % 2 == 0) {
    branch(path / 2, depth - 1);
    returned();
  } else {
    branch(path / 2, depth - 1);
  }
  returned();
}

// One child uses CUDA itself. The others, made while a thread launches, only load a library.
void fork_children() {
  if (fork() == 0) {
    start_cuda();
    with_inlining();
    CHECK(cuCtxSynchronize());
    std::exit(0);
  }
  wait(nullptr);
  start_cuda();
  std::thread launcher([] {
    CHECK(cuCtxSetCurrent(context));
    for (unsigned path = 0; path < 2000; ++path) branch(path, 11);
  });
  for (int child = 0; child < 20; ++child) {
    if (fork() == 0) _exit(dlopen("libm.so.6", RTLD_NOW) == nullptr ? 1 : 0);
    int status = 0;
    if (wait(&status) < 0 || status != 0) std::abort();
  }
  launcher.join();
}

void wait_for(const char* file) {
  while (access(file, F_OK) != 0) usleep(10'000);
}

}  // namespace

int main(int argc, char** argv) {
  const std::string what = argc > 1 ? argv[1] : "";
  const auto number = static_cast<int>(argc > 2 ? std::strtol(argv[2], nullptr, 10) : 1);
  what == "fork" ? fork_children() : start_cuda();
  if (what == "shapes") shapes(number);  // in main
  if (what == "plugins") plugins(argv + 2);
  if (what == "misdescribed") call_misdescribed(16, realigned);
  if (what == "odd") launch_from_odd_places();
  for (int room = 32 << 10; what == "cramped" && room >= number; room -= 256)
    launch_with_room(room);
  if (what == "hang") with_inlining();
  if (what == "hang" || what == "distinct") {
    std::fclose(std::fopen("ready", "w"));
    wait_for("go");
  }
  for (int path = 0; what == "distinct" && path < number; ++path) branch(path, 20);
  if (what == "distinct") {
    std::fclose(std::fopen("launched", "w"));
    wait_for("again");
    with_inlining();
  }
  CHECK(cuCtxSynchronize());
}
