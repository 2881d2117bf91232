// nvtx_threads THREADS ROUNDS: uses every form of NVTX from several threads, and no CUDA. Prints,
// as JSON, each thread's id and the least and most that its "timed" range can have lasted.
#include <nvtx3/nvToolsExt.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <cstdio>
#include <string>
#include <thread>
#include <vector>

namespace {

using Clock = std::chrono::system_clock;

struct Worker {
  long id = 0;
  nvtxRangeId_t handed_over = 0;
  std::chrono::nanoseconds least{}, most{};
};

void work(Worker& worker, int index, int rounds) {
  worker.id = syscall(SYS_gettid);
  nvtxNameOsThreadA(worker.id, ("worker " + std::to_string(index)).c_str());
  nvtxDomainHandle_t domain = nvtxDomainCreateA("library");
  nvtxEventAttributes_t event{};
  event.version = NVTX_VERSION;
  event.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE;
  event.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
  event.message.registered = nvtxDomainRegisterStringA(domain, "registered");

  for (int round = 0; round < rounds; ++round) {
    nvtxRangePushA("outer");
    nvtxDomainRangePushEx(domain, &event);
    nvtxRangePushW(L"größe 大");
    // The same address holds another text each time.
    nvtxMarkA(("round " + std::to_string(round % 5000)).c_str());
    nvtxRangePop();
    nvtxRangePop();
    nvtxDomainRangePop(domain);
  }

  std::array<char, 16> buffer{};
  event.messageType = NVTX_MESSAGE_TYPE_ASCII;
  event.message.ascii = buffer.data();
  for (const char* text : {"reused", "reused", "reuse", "reused too", "reused"}) {
    std::snprintf(buffer.data(), buffer.size(), "%s", text);
    nvtxRangePushEx(&event);
    nvtxRangePop();
  }

  const auto before = Clock::now();
  nvtxRangePushA("timed");
  const auto began = Clock::now();
  std::this_thread::sleep_for(std::chrono::milliseconds(5));
  worker.least = Clock::now() - began;
  nvtxRangePop();
  worker.most = Clock::now() - before;
  nvtxRangeEnd(worker.handed_over);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return std::fputs("usage: nvtx_threads THREADS ROUNDS\n", stderr), 2;
  std::vector<Worker> workers(std::stoi(argv[1]));
  {
    std::vector<std::jthread> threads;
    for (Worker& worker : workers) {
      worker.handed_over = nvtxRangeStartA("handed over");
      threads.emplace_back(work, std::ref(worker), threads.size(), std::stoi(argv[2]));
    }
  }
  const char* separator = "[";
  for (const Worker& worker : workers) {
    std::printf(R"(%s{"thread": %ld, "least_ns": %ld, "most_ns": %ld})", separator, worker.id,
                worker.least.count(), worker.most.count());
    separator = ", ";
  }
  std::puts("]");
}
