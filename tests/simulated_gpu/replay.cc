// replay FILE: pushes a recorded trace through the simulated CUPTI, as if this process had done
// that work starting now. docs/simulated-gpu.md describes the file.
#include <cuda.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <map>
#include <set>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include "tests/simulated_gpu/common/bridge.h"
#include "tests/simulated_gpu/common/clock.h"
#include "tests/simulated_gpu/common/names.h"

namespace simulated_gpu {
namespace {

struct Trace {
  std::vector<Work> work;
  std::vector<ApiCall> calls;
  size_t calls_without_id = 0;
};

// Records point at their names until the client's last flush, which comes after main.
const char* keep_name(const std::string& name) {
  static auto* const kNames = new std::set<std::string>;
  return kNames->insert(name).first->c_str();
}

std::string read_name(std::istream& fields) {
  std::string name;
  std::getline(fields >> std::ws, name);
  return name;
}

template <typename Enum>
Enum read_enum(std::istream& fields) {
  uint32_t value = 0;
  fields >> value;
  return static_cast<Enum>(value);
}

Work read_work(Work::Type type, std::istream& fields) {
  Work work;
  work.type = type;
  work.replayed = true;
  fields >> work.start >> work.end >> work.origin.correlation >> work.origin.device >>
      work.origin.stream >> work.graph >> work.graph_node;
  if (type == Work::Type::kKernel) {
    Kernel& kernel = work.kernel;
    for (uint32_t& size : kernel.grid) fields >> size;
    for (uint32_t& size : kernel.block) fields >> size;
    fields >> kernel.registers >> kernel.static_shared_bytes >> kernel.dynamic_shared_bytes;
    kernel.name = keep_name(read_name(fields));
    return work;
  }
  Transfer& transfer = work.transfer;
  fields >> transfer.bytes;
  transfer.source.device = transfer.destination.device = work.origin.device;
  transfer.destination.kind = read_enum<CUpti_ActivityMemoryKind>(fields);
  if (type == Work::Type::kCopy) {
    transfer.source.kind = read_enum<CUpti_ActivityMemoryKind>(fields);
    transfer.direction = read_enum<CUpti_ActivityMemcpyKind>(fields);
  }
  return work;
}

ApiCall read_call(std::istream& fields) {
  static std::map<std::string, uint32_t> ids;
  ApiCall call;
  fields >> call.start >> call.end >> call.correlation >> call.thread;
  const std::string name = read_name(fields);
  call.domain = name.starts_with("cuda") ? CUPTI_CB_DOMAIN_RUNTIME_API : CUPTI_CB_DOMAIN_DRIVER_API;
  if (!ids.contains(name)) ids[name] = callback_id(call.domain, name);
  call.id = ids[name];
  return call;
}

Trace read_trace(const std::string& path) {
  static const std::map<std::string, Work::Type> kWorkTypes = {
      {"kernel", Work::Type::kKernel}, {"copy", Work::Type::kCopy}, {"memset", Work::Type::kFill}};
  std::ifstream file(path);
  if (!file) throw std::runtime_error("cannot read " + path);
  Trace trace;
  size_t number = 0;
  for (std::string line; std::getline(file, line);) {
    ++number;
    std::istringstream fields(line);
    std::string type;
    fields >> type;
    if (kWorkTypes.contains(type)) {
      trace.work.push_back(read_work(kWorkTypes.at(type), fields));
    } else if (type == "call") {
      trace.calls.push_back(read_call(fields));
    } else {
      fields.setstate(std::ios::failbit);
    }
    if (!fields) throw std::runtime_error(path + ":" + std::to_string(number) + ": malformed line");
  }
  trace.calls_without_id =
      std::erase_if(trace.calls, [](const ApiCall& call) { return call.id == 0; });
  return trace;
}

// Makes a context on each device that the trace used, and returns their ids.
std::map<uint32_t, uint32_t> create_contexts(const Trace& trace) {
  std::map<uint32_t, uint32_t> contexts;
  for (const Work& work : trace.work) contexts[work.origin.device];
  if (contexts.empty()) contexts[0];
  const std::string needed = std::to_string(contexts.rbegin()->first + uint64_t{1});
  setenv("SIMULATED_GPU_COUNT", needed.c_str(), /*overwrite=*/0);

  // Nested in a call that has no id, this set-up adds no API records to the trace's own.
  Driver& driver = *simulated_gpu_driver();
  const CUresult result = run_call(driver, {}, [&] {
    if (const CUresult error = cuInit(0)) return error;
    for (auto& [device, id] : contexts) {
      CUcontext context = nullptr;
      if (const CUresult error = cuDevicePrimaryCtxRetain(&context, static_cast<int>(device))) {
        return error;
      }
      ContextInfo info;
      driver.describe_context(context, info);
      id = info.id;
    }
    return CUDA_SUCCESS;
  });
  if (result != CUDA_SUCCESS) {
    throw std::runtime_error(std::string(driver_result_name(result)) + ": the trace needs " +
                             needed + " visible GPU(s)");
  }
  return contexts;
}

void replay(const Trace& trace) {
  const auto contexts = create_contexts(trace);
  Tracer* tracer = simulated_gpu_driver()->tracer();
  if (tracer != nullptr) {
    const uint64_t origin = now_ns();
    for (ApiCall call : trace.calls) {
      call.start += origin;
      call.end += origin;
      tracer->call_replayed(call);
    }
    for (Work work : trace.work) {
      work.start += origin;
      work.end += origin;
      work.origin.context = contexts.at(work.origin.device);
      tracer->work_submitted(work);
    }
  }
  const auto count = [&](Work::Type type) {
    return std::ranges::count(trace.work, type, &Work::type);
  };
  std::cout << "{\"kernels\": " << count(Work::Type::kKernel)
            << ", \"copies\": " << count(Work::Type::kCopy)
            << ", \"memsets\": " << count(Work::Type::kFill)
            << ", \"api_calls\": " << trace.calls.size()
            << ", \"api_calls_skipped\": " << trace.calls_without_id << "}\n";
}

}  // namespace
}  // namespace simulated_gpu

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: replay FILE\n";
    return 2;
  }
  try {
    simulated_gpu::replay(simulated_gpu::read_trace(argv[1]));
    return 0;
  } catch (const std::runtime_error& error) {
    std::cerr << "replay: " << error.what() << '\n';
    return 1;
  }
}
