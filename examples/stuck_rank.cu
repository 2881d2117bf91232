// Acts out a job that hangs. It starts three ranks on one GPU. In the fourth step, rank 1 waits
// for a batch that never comes, so the others wait for it in their all-reduce.
#include <nvtx3/nvToolsExt.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>

#include "examples/check_runtime.h"

constexpr int kRanks = 3;
constexpr int kStuckRank = 1;
constexpr int kStuckStep = 3;
// The job gives up by itself after this long, in case nobody cancels it.
constexpr unsigned kHangSeconds = 300;

__global__ void forward() {}

// Stands in for a collective's kernel, which spins until every rank has joined it.
__global__ void spin_in_all_reduce(uint64_t nanoseconds) {
  uint64_t start = 0;
  uint64_t now = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
  do {
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  } while (now - start < nanoseconds);
}

void train(int rank) {
  for (int step = 0; step <= kStuckStep; ++step) {
    const bool hangs = step == kStuckStep;
    nvtxRangePushA("step");

    nvtxRangePushA("load batch");
    if (hangs && rank == kStuckRank) {
      sleep(kHangSeconds);
      return;
    }
    nvtxRangePop();

    forward<<<1, 32>>>();
    nvtxRangePushA("average gradients");
    spin_in_all_reduce<<<1, 1>>>(hangs ? kHangSeconds * 1'000'000'000ULL : 1'000'000);
    CHECK(cudaGetLastError());
    CHECK(cudaDeviceSynchronize());
    nvtxRangePop();

    nvtxRangePop();
  }
}

int main(int argc, char** argv) {
  if (argc == 2) {
    train(std::atoi(argv[1]));
    return 0;
  }

  // As torchrun does, start each rank as a program of its own, with RANK and WORLD_SIZE set.
  for (int rank = 0; rank < kRanks; ++rank) {
    if (fork() != 0) continue;
    const std::string number = std::to_string(rank);
    setenv("RANK", number.c_str(), 1);
    setenv("WORLD_SIZE", std::to_string(kRanks).c_str(), 1);
    execl("/proc/self/exe", argv[0], number.c_str(), nullptr);
    std::perror("stuck_rank: cannot start a rank");
    return 1;
  }
  while (wait(nullptr) > 0) {
  }
  return 1;
}
