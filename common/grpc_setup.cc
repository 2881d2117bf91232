#include "common/grpc_setup.h"

#include <google/protobuf/stubs/logging.h>
#include <grpc/support/log.h>

#include <cstdlib>

namespace kernwire {

void prepare_grpc() {
  // The system's resolver knows the cluster's names, whatever serves them.
  setenv("GRPC_DNS_RESOLVER", "native", 0);
  // Failures reach the user through our own messages.
  if (std::getenv("GRPC_VERBOSITY") == nullptr) {
    gpr_set_log_function([](gpr_log_func_args*) {});
    google::protobuf::SetLogHandler(nullptr);
  }
}

}  // namespace kernwire
