#pragma once

#include <atomic>

#include "server/timeline/timeline.h"
#include "server/web/importer.h"
#include "server/web/passes.h"
#include "server/web/progress_board.h"

namespace kernwire::web {

// The methods under /api/v1/, and who may call them. Thread-safe.
class Api {
 public:
  Api(server::Store& store, const server::Access& access, server::Collector& collector);

  // For a link that signs this caller in, once.
  std::string issue_code(const server::Call& call) { return codes_->issue(call.authorization); }
  // Returns JSON. Throws Error.
  std::string call(const std::string& name, const http::Request& request);
  // How long it has been since a signed-in page made a call.
  int64_t idle_ns() const { return calls_ > 0 ? 0 : monotonic_ns() - last_active_; }

 private:
  struct Method {
    server::Right right;
    std::function<std::string(const server::Call&, const http::Request&)> answer;
  };

  std::string sign_in(const http::Request& request);
  v1::PageIdentity who_am_i(const server::Call& call, const v1::Empty& request);

  const server::Access& access_;
  server::Collector& collector_;
  timeline::Timeline timeline_;
  Importer importer_;
  ProgressBoard progress_;
  const std::unique_ptr<Passes> codes_;
  const std::unique_ptr<Passes> page_tokens_;
  std::map<std::string, Method> methods_;
  std::atomic<int> calls_ = 0;
  std::atomic<int64_t> last_active_ = monotonic_ns();
};

}  // namespace kernwire::web
