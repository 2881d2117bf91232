#include "server/pool/bucket_options.h"

#include <re2/re2.h>

#include "common/os/error.h"
#include "common/text/text.h"

namespace kernwire::server {
namespace {

std::string region_of(const BucketOptions& options) {
  return options.region.empty() ? "us-east-1" : options.region;
}

bool is_amazons(const std::string& endpoint) {
  return endpoint.empty() || RE2::FullMatch(endpoint, R"((?i)https?://[\w.-]+\.amazonaws\.com/*)");
}

// Empty if the endpoint is an IP address.
std::string virtual_hosted_url(const std::string& endpoint, const std::string& bucket) {
  if (RE2::FullMatch(endpoint, R"(https?://(\[.*|[\d.]+([:/].*)?))")) return {};
  return std::string(endpoint).insert(endpoint.find("//") + 2, bucket + ".");
}

}  // namespace

void BucketOptions::complete_from(const Environment& environment) {
  const auto complete = [](std::string& value, const std::string& otherwise) {
    // A secret from a file often ends with a new line.
    value = std::string(trim(value.empty() ? otherwise : value));
  };
  // A session token is good only with its own keys.
  if (keys.fixed.access_key.empty())
    complete(keys.fixed.session_token, environment.get("AWS_SESSION_TOKEN"));
  complete(keys.fixed.access_key, environment.get("AWS_ACCESS_KEY_ID"));
  complete(keys.fixed.secret_key, environment.get("AWS_SECRET_ACCESS_KEY"));
  keys.web_identity = {environment.get("AWS_WEB_IDENTITY_TOKEN_FILE"),
                       environment.get("AWS_ROLE_ARN"), environment.get("AWS_ROLE_SESSION_NAME")};
  keys.profile = AwsProfile::chosen_by(environment);
  AwsProfile::Settings profile;
  if (keys.fixed.access_key.empty() && keys.web_identity.token_file.empty())
    profile = keys.profile.read();

  complete(endpoint, environment.get("AWS_ENDPOINT_URL_S3"));
  complete(keys.sts_endpoint, environment.get("AWS_ENDPOINT_URL_STS"));
  for (std::string* each : {&endpoint, &keys.sts_endpoint}) {
    complete(*each, environment.get("AWS_ENDPOINT_URL"));
    complete(*each, profile["endpoint_url"]);
  }
  complete(region, environment.get("AWS_REGION"));
  complete(region, environment.get("AWS_DEFAULT_REGION"));
  complete(region, profile["region"]);
  complete(ca_file, environment.get("AWS_CA_BUNDLE"));
  complete(ca_file, profile["ca_bundle"]);
  complete(addressing, profile["s3.addressing_style"]);
  if (is_amazons(endpoint))
    complete(keys.sts_endpoint, "https://sts." + region_of(*this) + ".amazonaws.com");
}

BucketPlace::BucketPlace(const BucketOptions& options) : region(region_of(options)) {
  std::string bucket;
  std::string path;
  // Trino and Hadoop give other characters a meaning, and skip folders that begin with . or _
  if (!RE2::FullMatch(options.url, R"((?i:s3)://([a-z0-9][a-z0-9.-]*)((?:/[[:alnum:]][\w.-]*)*)/*)",
                      &bucket, &path)) {
    throw UsageError(
        "--store is not like s3://BUCKET/PREFIX. Each part begins with a letter or digit, and has "
        "only those and . _ -");
  }
  if (!RE2::FullMatch(region, R"([\w-]+)"))
    throw UsageError("'" + region + "' is not a region. Give --s3-region one like eu-west-1.");
  url = "s3://" + bucket + path;
  prefix = path.empty() ? "" : path.substr(1) + "/";
  endpoint = options.endpoint.empty()
                 ? "https://s3." + region + ".amazonaws.com"
                 : HttpClient::parse_url(options.endpoint, "the S3 endpoint").base;

  const std::string path_style = endpoint + "/" + bucket;
  const std::string virtual_hosted = virtual_hosted_url(endpoint, bucket);
  if (options.addressing == "path") {
    bucket_url = path_style;
  } else if (options.addressing == "virtual") {
    if (virtual_hosted.empty())
      throw UsageError("--s3-addressing virtual needs an S3 endpoint with a host name.");
    bucket_url = virtual_hosted;
  } else if (options.addressing.empty() || options.addressing == "auto") {
    // Amazon's certificate does not cover a bucket with a dot in its name as a host.
    const bool is_virtual = is_amazons(endpoint) && bucket.find('.') == std::string::npos;
    bucket_url = is_virtual ? virtual_hosted : path_style;
    if (!is_virtual) second_bucket_url = virtual_hosted;
  } else {
    throw UsageError("'" + options.addressing +
                     "' is not an addressing style. Give --s3-addressing auto, virtual or path.");
  }
}

}  // namespace kernwire::server
