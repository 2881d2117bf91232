#include "tests/simulated_gpu/cuda/launch_log.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <string>

#include "tests/simulated_gpu/common/settings.h"

namespace simulated_gpu {
namespace {

int open_log() {
  const char* path = std::getenv("SIMULATED_GPU_LAUNCH_LOG");
  if (path == nullptr || *path == '\0') return -1;
  const int file = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
  if (file < 0) die(std::string("SIMULATED_GPU_LAUNCH_LOG can't be opened: ") + path);
  return file;
}

}  // namespace

void log_launch(const char* kernel) {
  static const int kLog = open_log();
  if (kLog < 0) return;
  // In one write, since processes share the file.
  const std::string line = std::to_string(getpid()) + ' ' + kernel + '\n';
  if (write(kLog, line.data(), line.size()) != std::ssize(line)) {
    die("SIMULATED_GPU_LAUNCH_LOG can't be written");
  }
}

}  // namespace simulated_gpu
