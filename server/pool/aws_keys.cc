#include "server/pool/aws_keys.h"

#include <fmt/format.h>

#include <algorithm>
#include <ctime>

#include "common/os/clock.h"
#include "common/os/error.h"
#include "common/os/log.h"
#include "common/text/text.h"
#include "server/pool/xml.h"

namespace kernwire::server {
namespace {

// A file does not say when its keys expire.
constexpr int64_t kRereadAfter = 5 * kSecond;
constexpr int64_t kShortestPause = kSecond;
constexpr int64_t kLongestRetry = 30 * kSecond;
// If STS's time makes no sense on our clock. It gives no keys for less than 15 minutes.
constexpr int64_t kAssumedLife = 600 * kSecond;
constexpr int64_t kLongestLifeSeconds = 24 * 3600;
constexpr uint64_t kLargestToken = 64 << 10;

int64_t life_until(const std::string& expiration) {
  std::tm utc{};
  if (strptime(expiration.c_str(), "%Y-%m-%dT%H:%M:%S", &utc) == nullptr) return kAssumedLife;
  const int64_t seconds = timegm(&utc) - realtime_ns() / kSecond;
  return seconds > 0 ? std::min(seconds, kLongestLifeSeconds) * kSecond : kAssumedLife;
}

std::pair<AwsKeys, WebIdentity> look_up_in(const AwsProfile& profile) {
  AwsProfile::Settings settings = profile.read();
  const WebIdentity identity{settings["web_identity_token_file"], settings["role_arn"],
                             settings["role_session_name"]};
  if (!identity.token_file.empty()) return {{}, identity};
  const AwsKeys keys{settings["aws_access_key_id"], settings["aws_secret_access_key"],
                     settings["aws_session_token"]};
  // If a role is set, the keys serve only to assume that role.
  if (identity.role.empty() && !keys.access_key.empty() && !keys.secret_key.empty())
    return {keys, {}};
  for (const char* other : {"role_arn", "credential_process", "sso_session", "sso_start_url"}) {
    if (settings[other].empty()) continue;
    throw UsageError(fmt::format(
        "the AWS profile '{}' gets its keys through {}, which the collector does not follow. Give "
        "it a profile with a web_identity_token_file, or one whose keys a job of yours renews.",
        profile.name, other));
  }
  throw UsageError(fmt::format(
      "--store needs keys, and the profile '{}' has none in {} or {}. Put them there, or set "
      "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_WEB_IDENTITY_TOKEN_FILE.",
      profile.name, profile.credentials_file.native(), profile.config_file.native()));
}

}  // namespace

AwsKeyRing::AwsKeyRing(AwsKeySource source, const std::string& ca_file)
    : source_(std::move(source)),
      sts_({.ca_file = ca_file}),
      retries_(kShortestPause, kLongestRetry) {
  look_up();
}

std::pair<AwsKeys, WebIdentity> AwsKeyRing::look_up() const {
  if (source_.fixed.access_key.empty() != source_.fixed.secret_key.empty()) {
    throw UsageError(
        "--store needs both keys. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or "
        "s3-access-key and s3-secret-key in the --config file.");
  }
  if (!source_.fixed.access_key.empty()) return {source_.fixed, {}};
  std::pair<AwsKeys, WebIdentity> found({}, source_.web_identity);
  if (found.second.token_file.empty()) found = look_up_in(source_.profile);
  if (found.second.token_file.empty()) return found;
  if (source_.sts_endpoint.empty()) {
    throw UsageError(
        "the store is not Amazon's, so the collector does not know where to send the web identity "
        "token. Set AWS_ENDPOINT_URL_STS.");
  }
  HttpClient::parse_url(source_.sts_endpoint, "the STS endpoint");
  return found;
}

AwsKeyRing::Lease AwsKeyRing::exchange(const WebIdentity& identity) {
  // Each time, since Kubernetes replaces the file before its token expires.
  std::string token;
  read_in_pieces(identity.token_file, kLargestToken, [&](std::string_view more) { token += more; });
  token = std::string(trim(token));
  if (token.empty()) throw Error(ErrorCode::kUnavailable, identity.token_file + " is empty");
  std::string form = fmt::format(
      "Action=AssumeRoleWithWebIdentity&Version=2011-06-15&RoleSessionName={}&WebIdentityToken={}",
      HttpClient::escape(identity.session_name.empty() ? "kernwire" : identity.session_name),
      HttpClient::escape(token));
  if (!identity.role.empty()) form += "&RoleArn=" + HttpClient::escape(identity.role);

  const std::string endpoint = HttpClient::parse_url(source_.sts_endpoint, "the STS endpoint").base;
  const HttpClient::Reply reply =
      sts_.send({.method = "POST", .url = endpoint + "/", .body = form});
  const Xml answer = parse_xml(reply.body);
  const auto field = [&](const std::string& name) {
    return std::string(trim(answer.get(
        "AssumeRoleWithWebIdentityResponse.AssumeRoleWithWebIdentityResult.Credentials." + name,
        "")));
  };
  const AwsKeys keys{field("AccessKeyId"), field("SecretAccessKey"), field("SessionToken")};
  if (!reply.is_success() || keys.access_key.empty() || keys.secret_key.empty()) {
    // STS's own message is left out, since it may quote the token.
    const std::string cause =
        reply.status == 0
            ? reply.failure
            : answer.get("ErrorResponse.Error.Code", fmt::format("HTTP status {}", reply.status));
    throw Error(ErrorCode::kUnavailable,
                fmt::format("STS at {} gave no keys for the token in {}: {}", endpoint,
                            identity.token_file, cause.substr(0, 300)));
  }
  const int64_t life = life_until(field("Expiration"));
  return {keys, monotonic_ns() + life / 2, monotonic_ns() + life};
}

void AwsKeyRing::renew() {
  try {
    const auto [keys, identity] = look_up();
    const Lease lease = identity.token_file.empty() ? Lease{keys, monotonic_ns() + kRereadAfter}
                                                    : exchange(identity);
    retries_.reset();
    const std::lock_guard lock(mutex_);
    lease_ = lease;
    renewed_at_ = monotonic_ns();
    failure_.clear();
  } catch (const Error& error) {
    const std::lock_guard lock(mutex_);
    lease_.renew_at = monotonic_ns() + retries_.next_pause_ns();
    if (std::exchange(failure_, error.what()) != error.what() && renewed_at_ > 0)
      log_line("did not renew the bucket's keys: " + failure_);
  }
}

AwsKeys AwsKeyRing::current() {
  std::unique_lock lock(mutex_);
  if (monotonic_ns() >= lease_.renew_at) {
    const bool must_wait = monotonic_ns() >= lease_.expires_at;
    lock.unlock();
    // While one thread waits for STS, the others go on with the keys that are still good.
    const std::unique_lock turn =
        must_wait ? std::unique_lock(renewing_) : std::unique_lock(renewing_, std::try_to_lock);
    lock.lock();
    if (turn && monotonic_ns() >= lease_.renew_at) {
      lock.unlock();
      renew();
      lock.lock();
    }
  }
  if (!failure_.empty() && monotonic_ns() >= lease_.expires_at)
    throw Error(ErrorCode::kUnavailable, failure_);
  return lease_.keys;
}

void AwsKeyRing::note_refusal(const AwsKeys& keys) {
  const std::lock_guard lock(mutex_);
  if (keys != lease_.keys) return;
  lease_.expires_at = 0;
  if (failure_.empty()) lease_.renew_at = std::min(lease_.renew_at, renewed_at_ + kShortestPause);
}

}  // namespace kernwire::server
