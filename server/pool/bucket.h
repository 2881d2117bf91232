#pragma once

#include <atomic>
#include <functional>
#include <optional>

#include "server/pool/bucket_options.h"
#include "server/pool/outage.h"

namespace kernwire::server {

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
  // Until `on_page` returns false. It may leave out keys that have a +, which ours never do.
  void list(const std::function<bool(const std::vector<std::string>&)>& on_page);

  // Why objects can't be written, and why they can't be read. Empty if they can.
  std::string trouble() const { return writing_.trouble(); }
  std::string reading_trouble() const { return reading_.trouble(); }
  bool has_write_failed_within(int64_t ns) const { return !writing_.trouble(ns).empty(); }
  bool has_any_trouble() const {
    return !(trouble() + reading_trouble() + tidying_.trouble()).empty();
  }

 private:
  std::string path_of(const std::string& key) const;
  HttpClient::Reply send(const char* method, const std::string& url, std::string_view body,
                         const AwsKeys& keys);
  // `target` is what follows the bucket in the URL. Empty for NoSuchKey.
  std::optional<std::string> request(Outage& outage, const char* method, const std::string& target,
                                     std::string_view body = {});

  const BucketPlace place_;
  std::atomic<bool> uses_second_url_ = false;
  AwsKeyRing keys_;
  HttpClient http_;
  // Tracked separately, since a bucket that is full or read-only can still be read.
  Outage writing_;
  Outage reading_;
  Outage tidying_;  // listing and deleting
};

}  // namespace kernwire::server
