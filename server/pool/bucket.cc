#include "server/pool/bucket.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <thread>

#include "common/crypto/sha256.h"
#include "common/os/ids.h"
#include "server/pool/xml.h"

namespace kernwire::server {
namespace {

constexpr int kMostAttempts = 5;
constexpr int64_t kRetryPatience = 5 * kSecond;
constexpr int kKeysPerPage = 1000;

bool is_passing(const HttpClient::Reply& reply, const std::string& code) {
  return reply.status == 0 || reply.status == 408 || reply.status == 429 || reply.status >= 500 ||
         code == "RequestTimeout";
}

bool refuses_keys(const std::string& code) {
  return code == "ExpiredToken" || code == "InvalidToken" || code == "InvalidTokenId" ||
         code == "TokenRefreshRequired" || code == "InvalidAccessKeyId" ||
         code == "SignatureDoesNotMatch";
}

// The error codes that CoreWeave and Alibaba use for this.
bool refuses_path_style(const std::string& code) {
  return code == "PathStyleRequestNotAllowed" || code == "SecondLevelDomainForbidden";
}

// Empty unless the request may have failed for being meant for another region.
std::string right_region(const HttpClient::Reply& reply, const Xml& answer,
                         const std::string& ours) {
  const std::string theirs = answer.get("Error.Region", reply.bucket_region);
  const bool is_misdirected = reply.status == 301 || reply.status == 307 || reply.status == 400;
  return is_misdirected && theirs != ours && RE2::FullMatch(theirs, R"([\w-]{1,64})") ? theirs : "";
}

// Removes the keys, since anyone who can reach /readyz may read the text.
std::string without_keys(std::string text, const AwsKeys& keys) {
  for (const std::string& secret : {keys.session_token, keys.secret_key, keys.access_key}) {
    if (!secret.empty()) RE2::GlobalReplace(&text, RE2::QuoteMeta(secret), "…");
  }
  return text;
}

std::string cause_of(const HttpClient::Reply& reply, const Xml& answer, const BucketPlace& place,
                     const AwsKeys& keys) {
  if (reply.status == 0) return reply.failure;
  const std::string code = answer.get("Error.Code", fmt::format("HTTP status {}", reply.status));
  if (const std::string region = right_region(reply, answer, place.region); !region.empty()) {
    return fmt::format("{0}: it is in the region {1}, and not in {2}. Give --s3-region {1}", code,
                       region, place.region);
  }
  if (refuses_path_style(code))
    return code + ": it needs --s3-addressing virtual, and an S3 endpoint with a host name";
  const std::string message = without_keys(answer.get("Error.Message", ""), keys);
  return message.empty() ? code : code + ": " + message.substr(0, 300);
}

// libcurl 8.14 to 8.18 signs a + in a query as a space, so no query of ours may hold one. A comma
// is the next character, so this skips only keys that have the same +.
std::string start_after(const std::string& key) {
  const size_t plus = key.find('+');
  return plus == std::string::npos ? key : key.substr(0, plus) + ",";
}

std::vector<std::string> keys_in(const Xml& page) {
  const bool is_encoded = page.get("EncodingType", "") == "url";
  std::vector<std::string> keys;
  for (const auto& [name, entry] : page) {
    if (name != "Contents") continue;
    std::string key = entry.get("Key", "");
    if (is_encoded) std::ranges::replace(key, '+', ' ');
    keys.push_back(is_encoded ? HttpClient::unescape(key) : key);
  }
  return keys;
}

}  // namespace

Bucket::Bucket(const BucketOptions& options)
    : place_(options),
      keys_(options.keys, options.ca_file),
      http_({.signing = "aws:amz:" + place_.region + ":s3", .ca_file = options.ca_file}),
      writing_("its bucket, " + place_.url + " at " + place_.endpoint),
      reading_(writing_.service()),
      tidying_(writing_.service()) {}

// libcurl signs a URL as it is given, so it must be in S3's canonical form.
std::string Bucket::path_of(const std::string& key) const {
  std::string path;
  for (const std::string& part : split(place_.prefix + key, '/'))
    path += "/" + HttpClient::escape(part);
  return path;
}

HttpClient::Reply Bucket::send(const char* method, const std::string& url, std::string_view body,
                               const AwsKeys& keys) {
  HttpClient::Request request{
      .method = method,
      .url = url,
      .headers = {"x-amz-content-sha256: " + hex(Sha256().add(body).finish())},
      .body = body,
      .user = keys.access_key,
      .password = keys.secret_key};
  if (request.method == "PUT")
    request.headers.emplace_back("Content-Type: application/octet-stream");
  if (!keys.session_token.empty())
    request.headers.push_back("x-amz-security-token: " + keys.session_token);
  return http_.send(request);
}

std::optional<std::string> Bucket::request(Outage& outage, const char* method,
                                           const std::string& target, std::string_view body) {
  const auto current_keys = [&] {
    try {
      return keys_.current();
    } catch (const Error& error) {
      throw outage.note_failure(error.what());
    }
  };
  const int64_t deadline = monotonic_ns() + kRetryPatience;
  for (int attempt = 1;; ++attempt) {
    const AwsKeys keys = current_keys();
    const bool is_first_url = !uses_second_url_;
    HttpClient::Reply reply = send(
        method, (is_first_url ? place_.bucket_url : place_.second_bucket_url) + target, body, keys);
    const Xml answer = reply.is_success() ? Xml() : parse_xml(reply.body);
    const std::string code = answer.get("Error.Code", "");
    if (reply.is_success() || (code == "NoSuchKey" && &outage != &writing_)) {
      outage.note_success();
      return reply.is_success() ? std::optional(std::move(reply.body)) : std::nullopt;
    }
    if (refuses_path_style(code) && is_first_url && !place_.second_bucket_url.empty()) {
      uses_second_url_ = true;
      continue;
    }
    if (refuses_keys(code)) keys_.note_refusal(keys);
    const bool may_succeed =
        is_passing(reply, code) || (refuses_keys(code) && current_keys() != keys);
    if (!may_succeed || attempt >= kMostAttempts || monotonic_ns() > deadline)
      throw outage.note_failure(cause_of(reply, answer, place_, keys));
    const int jitter = static_cast<unsigned char>(random_bytes(1)[0]) / 8;
    std::this_thread::sleep_for(std::chrono::milliseconds((25 + jitter) << attempt));
  }
}

void Bucket::put(const std::string& key, std::string_view bytes) {
  request(writing_, "PUT", path_of(key), bytes);
}

void Bucket::put_file(const std::string& key, const fs::path& file) {
  std::string bytes;
  read_in_pieces(file, UINT64_MAX, [&](std::string_view piece) { bytes += piece; });
  put(key, bytes);
}

std::optional<std::string> Bucket::get(const std::string& key) {
  return request(reading_, "GET", path_of(key));
}

void Bucket::remove(const std::string& key) {
  request(tidying_, "DELETE", path_of(key));
}

void Bucket::list(const std::function<bool(const std::vector<std::string>&)>& on_page) {
  // The keys come encoded, since XML can't hold every character. The parameters are in order of
  // name, since older libcurls sign them as they come.
  const std::string first = fmt::format("encoding-type=url&list-type=2&max-keys={}&prefix={}",
                                        kKeysPerPage, HttpClient::escape(place_.prefix));
  for (std::string query = first;;) {
    const Xml answer = parse_xml(request(tidying_, "GET", "/?" + query).value_or(""));
    const auto page = answer.get_child_optional("ListBucketResult");
    if (!page) throw tidying_.note_failure("its answer is not an S3 listing");
    const std::vector<std::string> listed = keys_in(*page);
    std::vector<std::string> keys;
    for (const std::string& key : listed) {
      if (key.size() > place_.prefix.size() && key.starts_with(place_.prefix))
        keys.push_back(key.substr(place_.prefix.size()));
    }
    if (!on_page(keys) || page->get("IsTruncated", "") != "true") return;
    // A page may be empty where a bucket keeps many deleted versions. Only its token leads on.
    const std::string next =
        listed.empty()
            ? fmt::format("continuation-token={}&{}",
                          HttpClient::escape(page->get("NextContinuationToken", "")), first)
            : first + "&start-after=" + HttpClient::escape(start_after(listed.back()));
    if (next == query) throw tidying_.note_failure("its listing does not get past one page");
    query = next;
  }
}

}  // namespace kernwire::server
