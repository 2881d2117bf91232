// Uses NVTX's payload extension as NCCL does: a core push is ended by a payload's pop.
#include <nvtx3/nvToolsExt.h>

#if __has_include(<nvtx3/nvToolsExtPayload.h>)
#include <nvtx3/nvToolsExtPayload.h>

int main() {
  nvtxDomainHandle_t domain = nvtxDomainCreateA("NCCL");
  nvtxEventAttributes_t event{};
  event.version = NVTX_VERSION;
  event.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE;
  event.messageType = NVTX_MESSAGE_TYPE_ASCII;
  event.message.ascii = "ncclCommInitRank";
  nvtxDomainRangePushEx(domain, &event);
  nvtxRangePopPayload(domain, nullptr, 0);

  // The other calls, and the other way round.
  event.message.ascii = "ncclAllReduce";
  nvtxDomainRangePushEx(domain, &event);
  nvtxRangePushPayload(domain, nullptr, 0);
  nvtxMarkPayload(domain, nullptr, 0);
  nvtxDomainRangePop(domain);
  nvtxRangePopPayload(domain, nullptr, 0);
  nvtxRangeEndPayload(domain, nvtxRangeStartPayload(domain, nullptr, 0), nullptr, 0);
  return nvtxDomainIsEnabled(domain) == 1 ? 0 : 1;
}
#else
// The toolkit is too old.
int main() {
  return 77;
}
#endif
