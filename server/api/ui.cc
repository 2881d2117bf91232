#include "common/error.h"
#include "server/api/collector.h"

namespace kernwire::server {

v1::UiLink Collector::open_ui(const Call&, const v1::UiRequest&) {
  throw Error(ErrorCode::kPrecondition, "this collector serves no web page.");
}

}  // namespace kernwire::server
