// Driver entry points: graphs made by stream capture. Nodes run in the order of their capture.
#include <utility>

#include "tests/simulated_gpu/cuda/driver.h"
#include "tests/simulated_gpu/cuda/timeline.h"

using namespace simulated_gpu;

namespace {

CUgraphExec instantiate(CUgraph graph) {
  const LockedGpu gpu;
  auto nodes = std::make_shared<std::vector<Operation>>(gpu->graphs.get(graph).nodes);
  const uint32_t id = ++gpu->last_graph_id;
  uint64_t node_id = uint64_t{id} << 32;
  for (Operation& node : *nodes) {
    node.work.graph = id;
    node.work.graph_node = node_id++;
  }
  CUgraphExec executable = gpu->executable_graphs.create();
  executable->nodes = std::move(nodes);
  return executable;
}

}  // namespace

extern "C" {

CUresult cuStreamBeginCapture_v2(CUstream handle, CUstreamCaptureMode /*mode*/) {
  return entry(__func__, [&] {
    const LockedGpu gpu;
    CUstream_st& stream = gpu->stream(handle);
    require(&stream != stream.context->null_stream, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    require(stream.capture == nullptr, CUDA_ERROR_ILLEGAL_STATE);
    stream.capture = gpu->graphs.create();
    stream.capture->capture_id = ++gpu->last_capture_id;
  });
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  return entry(__func__, [&] {
    const bool capturing = LockedGpu()->stream(stream).capture != nullptr;
    out(status) = capturing ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
  });
}

CUresult cuStreamGetCaptureInfo_v2(CUstream stream, CUstreamCaptureStatus* status, cuuint64_t* id,
                                   CUgraph* graph, const CUgraphNode** nodes, size_t* node_count) {
  return entry(__func__, [&] {
    const LockedGpu gpu;
    CUgraph capture = gpu->stream(stream).capture;
    out(status) = capture ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
    if (id != nullptr && capture != nullptr) *id = capture->capture_id;
    if (graph != nullptr) *graph = capture;
    if (nodes != nullptr) *nodes = nullptr;
    if (node_count != nullptr) *node_count = 0;
  });
}

// The mode is only remembered: no call is refused because of another stream's capture.
CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  thread_local CUstreamCaptureMode current = CU_STREAM_CAPTURE_MODE_GLOBAL;
  return entry(__func__, [&] { std::swap(out(mode), current); });
}

// Nodes have no handles, so they can only be counted.
CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode* nodes, size_t* count) {
  return entry(__func__, [&] {
    require(nodes == nullptr, CUDA_ERROR_NOT_SUPPORTED);
    out(count) = LockedGpu()->graphs.get(graph).nodes.size();
  });
}

CUresult cuStreamEndCapture(CUstream handle, CUgraph* graph) {
  return entry(__func__, [&] {
    const LockedGpu gpu;
    out(graph) = gpu->stream(handle).capture;
    require(*graph != nullptr, CUDA_ERROR_ILLEGAL_STATE);
    const auto joined = [&](const auto& object) { return object.capture == *graph; };
    for (CUstream stream : gpu->streams.select(joined)) stream->capture = nullptr;
    for (CUevent event : gpu->events.select(joined)) event->capture = nullptr;
  });
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph,
                                     unsigned long long /*flags*/) {
  return entry(__func__, [&] { out(executable) = instantiate(graph); });
}

CUresult cuGraphInstantiate_v2(CUgraphExec* executable, CUgraph graph, CUgraphNode* /*bad_node*/,
                               char* /*log*/, size_t /*log_size*/) {
  return entry(__func__, [&] { out(executable) = instantiate(graph); });
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  return entry(__func__, [&] {
    const auto nodes = LockedGpu()->executable_graphs.get(executable).nodes;
    for (const Operation& node : *nodes) submit(stream, node);
  });
}

CUresult cuGraphDestroy(CUgraph graph) {
  return entry(__func__, [&] { LockedGpu()->graphs.destroy(graph); });
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
  return entry(__func__, [&] { LockedGpu()->executable_graphs.destroy(executable); });
}

}  // extern "C"

SIMULATED_GPU_ALIAS(cuStreamBeginCapture, cuStreamBeginCapture_v2);
SIMULATED_GPU_ALIAS(cuGraphInstantiate, cuGraphInstantiateWithFlags);
