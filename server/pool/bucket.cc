#include "server/pool/bucket.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <boost/property_tree/xml_parser.hpp>
#include <sstream>
#include <thread>

#include "common/ids.h"
#include "common/sha256.h"

namespace kernwire::server {
namespace {

using boost::property_tree::ptree;

constexpr int kMostAttempts = 5;
constexpr int64_t kRetryPatience = 5 * kSecond;
constexpr int kKeysPerPage = 1000;

// Empty for what is no XML.
ptree parse_xml(const std::string& text) {
  std::istringstream stream(text);
  ptree tree;
  try {
    read_xml(stream, tree);
  } catch (const boost::property_tree::xml_parser_error&) {
    tree.clear();
  }
  return tree;
}

bool is_passing(const HttpClient::Reply& reply, const std::string& code) {
  return reply.status == 0 || reply.status == 408 || reply.status == 429 || reply.status >= 500 ||
         code == "RequestTimeout";
}

std::string cause_of(const HttpClient::Reply& reply, const ptree& answer) {
  if (reply.status == 0) return reply.failure;
  const std::string code = answer.get("Error.Code", "");
  if (code.empty()) return fmt::format("HTTP status {}", reply.status);
  return code + ": " + answer.get("Error.Message", "").substr(0, 300);
}

std::string region_of(const BucketOptions& options) {
  return options.region.empty() ? "us-east-1" : options.region;
}

}  // namespace

void BucketOptions::complete_from(const Environment& environment) {
  const auto complete = [&](std::string& value, const char* variable) {
    if (value.empty()) value = environment.get(variable);
    // A secret from a file often ends with a new line.
    value = std::string(trim(value));
  };
  complete(endpoint, "AWS_ENDPOINT_URL_S3");
  complete(endpoint, "AWS_ENDPOINT_URL");
  complete(region, "AWS_REGION");
  complete(region, "AWS_DEFAULT_REGION");
  // A session token is good only with its own keys.
  if (access_key.empty()) complete(session_token, "AWS_SESSION_TOKEN");
  complete(access_key, "AWS_ACCESS_KEY_ID");
  complete(secret_key, "AWS_SECRET_ACCESS_KEY");
  complete(ca_file, "AWS_CA_BUNDLE");
}

Bucket::Place Bucket::place_of(const BucketOptions& options) {
  std::string bucket;
  std::string prefix;
  // Trino and Hadoop give other characters a meaning, and skip folders that begin with . or _
  if (!RE2::FullMatch(options.url, R"((?i:s3)://([a-z0-9][a-z0-9.-]*)((?:/[[:alnum:]][\w.-]*)*)/*)",
                      &bucket, &prefix)) {
    throw UsageError(
        "--store is not like s3://BUCKET/PREFIX. Each part begins with a letter or digit, and has "
        "only those and . _ -");
  }
  if (!RE2::FullMatch(region_of(options), R"([\w-]+)"))
    throw UsageError("'" + options.region + "' is no region. Give --s3-region one like eu-west-1.");
  if (options.access_key.empty() || options.secret_key.empty()) {
    throw UsageError(
        "--store needs keys. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or s3-access-key and "
        "s3-secret-key in the --config file.");
  }
  Place place{.url = "s3://" + bucket + prefix,
              .prefix = prefix.empty() ? "" : prefix.substr(1) + "/"};
  if (!options.endpoint.empty()) {
    place.endpoint = HttpClient::parse_url(options.endpoint, "the S3 endpoint").base;
    place.bucket_url = place.endpoint + "/" + bucket;
    return place;
  }
  const std::string host = "s3." + region_of(options) + ".amazonaws.com";
  place.endpoint = "https://" + host;
  // Amazon's certificate does not cover a bucket with a dot in its name as a host.
  place.bucket_url = bucket.find('.') == std::string::npos ? "https://" + bucket + "." + host
                                                           : place.endpoint + "/" + bucket;
  return place;
}

Bucket::Bucket(const BucketOptions& options)
    : place_(place_of(options)),
      session_token_(options.session_token),
      http_({options.access_key, options.secret_key, "aws:amz:" + region_of(options) + ":s3",
             options.ca_file}),
      writing_("its bucket, " + place_.url + " at " + place_.endpoint),
      reading_("its bucket, " + place_.url + " at " + place_.endpoint) {}

// libcurl signs a URL as it is given, so it must be in S3's canonical form.
std::string Bucket::url_of(const std::string& key) const {
  std::string url = place_.bucket_url;
  for (const std::string& part : split(place_.prefix + key, '/'))
    url += "/" + HttpClient::escape(part);
  return url;
}

std::optional<std::string> Bucket::request(const char* method, const std::string& url,
                                           std::string_view body) {
  HttpClient::Request request{
      method, url, {"x-amz-content-sha256: " + hex(Sha256().add(body).finish())}, body};
  const bool is_put = request.method == "PUT";
  if (is_put) request.headers.emplace_back("Content-Type: application/octet-stream");
  if (!session_token_.empty()) request.headers.push_back("x-amz-security-token: " + session_token_);
  Outage& outage = is_put ? writing_ : reading_;
  const int64_t deadline = monotonic_ns() + kRetryPatience;
  for (int attempt = 1;; ++attempt) {
    HttpClient::Reply reply = http_.send(request);
    const ptree answer = reply.is_success() ? ptree() : parse_xml(reply.body);
    const std::string code = answer.get("Error.Code", "");
    if (reply.is_success() || (code == "NoSuchKey" && !is_put)) {
      outage.note_success();
      return reply.is_success() ? std::optional(std::move(reply.body)) : std::nullopt;
    }
    if (!is_passing(reply, code) || attempt == kMostAttempts || monotonic_ns() > deadline)
      throw outage.note_failure(cause_of(reply, answer));
    const int jitter = static_cast<unsigned char>(random_bytes(1)[0]) / 8;
    std::this_thread::sleep_for(std::chrono::milliseconds((25 + jitter) << attempt));
  }
}

void Bucket::put(const std::string& key, std::string_view bytes) {
  request("PUT", url_of(key), bytes);
}

void Bucket::put_file(const std::string& key, const fs::path& file) {
  std::string bytes;
  read_in_pieces(file, UINT64_MAX, [&](std::string_view piece) { bytes += piece; });
  put(key, bytes);
}

std::optional<std::string> Bucket::get(const std::string& key) {
  return request("GET", url_of(key));
}

void Bucket::remove(const std::string& key) {
  request("DELETE", url_of(key));
}

void Bucket::list(const std::function<bool(const std::vector<std::string>&)>& on_page) {
  for (std::string token;;) {
    const std::string url =
        fmt::format("{}/?{}list-type=2&max-keys={}&prefix={}", place_.bucket_url,
                    token.empty() ? "" : "continuation-token=" + HttpClient::escape(token) + "&",
                    kKeysPerPage, HttpClient::escape(place_.prefix));
    const ptree answer = parse_xml(request("GET", url).value_or(""));
    const auto page = answer.get_child_optional("ListBucketResult");
    if (!page) throw reading_.note_failure("its answer is no S3 listing");
    std::vector<std::string> keys;
    for (const auto& [name, entry] : *page) {
      const std::string key = name == "Contents" ? entry.get("Key", "") : "";
      if (key.size() > place_.prefix.size() && key.starts_with(place_.prefix))
        keys.push_back(key.substr(place_.prefix.size()));
    }
    token = page->get("NextContinuationToken", "");
    if (!on_page(keys) || token.empty() || page->get("IsTruncated", "") != "true") return;
  }
}

}  // namespace kernwire::server
