#pragma once

#include <optional>

#include "server/base/backoff.h"
#include "server/pool/aws_profile.h"
#include "server/pool/http_client.h"

namespace kernwire::server {

struct AwsKeys {
  std::string access_key;
  std::string secret_key;
  std::string session_token;

  bool operator==(const AwsKeys&) const = default;
};

// A token that proves who we are, such as a Kubernetes service account's. STS gives keys for it.
struct WebIdentity {
  std::string token_file;
  std::string role;
  std::string session_name;
};

// Where keys come from: the first of these three that is given.
struct AwsKeySource {
  AwsKeys fixed;
  WebIdentity web_identity;
  AwsProfile profile;

  std::string sts_endpoint;  // empty if it is not known
};

// Keeps keys fresh. It asks no metadata service, and runs no program. Thread-safe.
class AwsKeyRing {
 public:
  // Throws Error if the source has no keys. Sends nothing.
  AwsKeyRing(AwsKeySource source, const std::string& ca_file);

  // If renewing fails, returns the last keys. Throws Error if those have expired or were refused.
  AwsKeys current();
  // The store has refused these, so they are renewed before their time.
  void note_refusal(const AwsKeys& keys);

 private:
  struct Lease {
    AwsKeys keys;
    int64_t renew_at = 0;
    int64_t expires_at = INT64_MAX;
  };

  // The keys themselves, or else the identity to exchange for them.
  std::pair<AwsKeys, WebIdentity> look_up() const;
  Lease exchange(const WebIdentity& identity);
  void renew();

  const AwsKeySource source_;
  HttpClient sts_;

  std::mutex renewing_;
  Backoff retries_;

  std::mutex mutex_;
  Lease lease_{.expires_at = 0};
  int64_t renewed_at_ = 0;
  std::string failure_;
};

}  // namespace kernwire::server
