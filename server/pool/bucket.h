#pragma once

#include <functional>
#include <optional>

#include "common/host.h"
#include "server/pool/http_client.h"
#include "server/pool/outage.h"

namespace kernwire::server {

struct BucketOptions {
  std::string url;  // s3://BUCKET/PREFIX
  std::string endpoint;
  std::string region;
  std::string access_key;
  std::string secret_key;
  std::string session_token;
  std::string ca_file;

  // Takes what is not set from the AWS_ variables.
  void complete_from(const Environment& environment);
};

// The objects under one prefix of an S3 bucket, by their keys from there. A request is tried again
// for a few seconds, and then throws kUnavailable. Thread-safe.
class Bucket {
 public:
  // Checks the options, and sends nothing. Throws Error.
  explicit Bucket(const BucketOptions& options);

  const std::string& url() const { return place_.url; }
  void put(const std::string& key, std::string_view bytes);
  void put_file(const std::string& key, const fs::path& file);
  // Empty if there is no such object.
  std::optional<std::string> get(const std::string& key);
  void remove(const std::string& key);
  // Until `on_page` returns false.
  void list(const std::function<bool(const std::vector<std::string>&)>& on_page);

  // Why objects can't be written. Empty if they can.
  std::string trouble() const { return writing_.trouble(); }
  bool has_any_trouble() const { return !trouble().empty() || !reading_.trouble().empty(); }

 private:
  struct Place {
    std::string url;
    std::string endpoint;
    std::string bucket_url;
    std::string prefix;  // empty, or with a slash at its end
  };

  static Place place_of(const BucketOptions& options);
  std::string url_of(const std::string& key) const;
  // Empty for NoSuchKey.
  std::optional<std::string> request(const char* method, const std::string& url,
                                     std::string_view body = {});

  const Place place_;
  const std::string session_token_;
  HttpClient http_;
  // Apart, since a bucket that is full or read-only still gives its objects.
  Outage writing_;
  Outage reading_;
};

}  // namespace kernwire::server
