#include "server/web/passes.h"

#include "common/clock.h"
#include "common/ids.h"
#include "common/text.h"
#include "server/api/certificates.h"

namespace kernwire::web {
namespace {

constexpr size_t kSecretBytes = 16;
constexpr int64_t kPassesPerCaller = 256;

}  // namespace

bool Passes::has_expired(const Pass& pass) const {
  return monotonic_ns() - pass.used_at > lifetime_ns_;
}

std::string Passes::issue(const std::string& authorization) {
  const std::lock_guard lock(mutex_);
  std::erase_if(passes_, [this](const auto& entry) { return has_expired(entry.second); });
  int64_t own = 0;
  auto oldest = passes_.end();
  for (auto pass = passes_.begin(); pass != passes_.end(); ++pass) {
    if (pass->second.authorization != authorization) continue;
    if (own++ == 0 || pass->second.used_at < oldest->second.used_at) oldest = pass;
  }
  if (own >= kPassesPerCaller) passes_.erase(oldest);
  std::string secret = hex(random_bytes(kSecretBytes));
  passes_[server::sha256_hex(secret)] = {authorization, monotonic_ns()};
  return secret;
}

std::optional<std::string> Passes::use(const std::string& secret) {
  const std::lock_guard lock(mutex_);
  const auto found = passes_.find(server::sha256_hex(secret));
  if (found == passes_.end() || has_expired(found->second)) return std::nullopt;
  found->second.used_at = monotonic_ns();
  return found->second.authorization;
}

std::optional<std::string> Passes::spend(const std::string& secret) {
  const std::lock_guard lock(mutex_);
  const auto found = passes_.extract(server::sha256_hex(secret));
  if (!found || has_expired(found.mapped())) return std::nullopt;
  return found.mapped().authorization;
}

}  // namespace kernwire::web
