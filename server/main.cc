#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/stat.h>

#include "common/options/collector_limits.h"
#include "common/options/command_line.h"
#include "common/os/host.h"
#include "common/os/log.h"
#include "common/os/signals.h"
#include "common/os/spawn.h"
#include "common/os/unix_socket.h"
#include "common/records/batch_codec.h"
#include "common/rpc/connection.h"
#include "common/rpc/grpc_threads.h"
#include "common/text/text.h"
#include "common/values/units.h"
#include "server/api/grpc_server.h"
#include "server/base/setting_names.h"
#include "server/http/server.h"
#include "server/pool/migration.h"
#include "server/pool/pool.h"
#include "server/store/backup.h"
#include "server/store/embedded_store.h"
#include "server/web/site.h"

namespace kernwire::server {
namespace {

constexpr const char* kProgram = "kernwire-server";

struct Settings {
  std::string data;
  std::string listen = fmt::format("127.0.0.1:{}", kDefaultPort);
  std::string local_socket;
  std::string local_settings;
  pid_t temporary_for = 0;
  int64_t idle_ns = 300 * kSecond;
  CollectorLimits limits;
  StoragePolicy policy;
  int64_t max_calls = GrpcServer::kDefaultMaxCalls;
  std::string metrics;
  web::SiteOptions web;
  PoolOptions pool;
};

StoragePolicy with_limits(StoragePolicy policy, const CollectorLimits& limits) {
  policy.keep_for_ns = limits.keep_for_ns;
  policy.keep_bytes = limits.keep_bytes;
  policy.quota_bytes = limits.quota_bytes;
  policy.min_free_bytes = limits.min_free_bytes;
  return policy;
}

http::Response answer_monitor(Collector& collector, const Readiness& readiness,
                              const http::Request& request) {
  const bool is_ready = readiness.trouble.empty();
  const std::string verdict = is_ready ? "ok\n" : printable(readiness.trouble) + "\n";
  if (request.path == "/healthz") return {.body = "ok\n"};
  if (request.path == "/readyz") return {.status = is_ready ? 200 : 503, .body = verdict};
  if (request.path == "/readyz/balancer")
    return {.status = readiness.should_be_avoided ? 503 : 200, .body = verdict};
  if (request.path != "/metrics")
    return {.status = 404, .body = "Try /metrics, /healthz, /readyz or /readyz/balancer.\n"};
  return {.content_type = "text/plain; version=0.0.4; charset=utf-8",
          .body = collector.metrics() +
                  text_of({"ready", "1 while records can be stored and read.", is_ready ? 1 : 0})};
}

void announce(const char* what, const std::string& address, int port) {
  log_line(fmt::format("{} on {}:{}", what, address.substr(0, address.rfind(':')), port));
}

void serve_network(const Settings& settings, SignalQueue& signals, Store& store,
                   const FleetParts& parts, const std::function<Readiness()>& readiness) {
  const std::string& address = settings.listen;
  const TlsIdentity tls = load_tls_identity(store.directory() / "tls");
  Access access(store.catalogue(), tls.authority_der);
  std::optional<Periodic> revoking;
  if (store.has_peers()) revoking.emplace(kSecond, [&] { access.forget_revoked_tokens(); });
  Collector collector(store, access, settings.limits.query, settings.policy, parts);
  std::optional<web::Site> site;
  if (!settings.web.address.empty()) site.emplace(store, access, collector, settings.web, address);
  const GrpcServer server(collector, access, address, tls, settings.max_calls);
  std::optional<http::Server> monitor;
  if (!settings.metrics.empty()) {
    monitor.emplace(
        http::ServerOptions{.address = settings.metrics, .max_connections = 16},
        [&](http::Request& request) { return answer_monitor(collector, readiness(), request); });
    announce("metrics", settings.metrics, monitor->port());
  }
  // After the port is open, so that a script may wait for this file.
  const fs::path token = fs::path(settings.data) / "admin.token";
  if (access.write_admin_token(token, store.has_peers() ? "admin.token of " + host_name() : ""))
    log_line("wrote an admin token to " + token.string());
  announce("listening", address, server.port());
  while (!signals.next(-1)) {
  }
  log_line("stopping");
}

// Applies the user's file as it is now.
void follow_local_settings(const Settings& settings, CollectorLimits& in_force,
                           Collector& collector) {
  CollectorLimits limits;
  try {
    limits = read_limits(settings.local_settings);
  } catch (const Error&) {
    // Every command reports the mistake in the file. Until it is mended, the old limits stay, but
    // nothing is deleted.
    limits = in_force;
    limits.keep_for_ns = limits.keep_bytes = 0;
  }
  // The other limits are for the user's own store. A temporary store frees its space when it is
  // removed.
  if (settings.temporary_for != 0) limits = {.query = limits.query, .min_free_bytes = 0};
  if (std::exchange(in_force, limits) == limits) return;
  collector.queries().set_limits(limits.query);
  collector.retention().set_policy(with_limits({}, limits));
}

void serve_local(const Settings& settings, SignalQueue& signals) {
  EmbeddedStore store(settings.data);
  forget_move(settings.data);
  Access access(store.catalogue(), std::nullopt);
  CollectorLimits limits;
  Collector collector(store, access, limits.query);
  const web::Site site(store, access, collector);
  GrpcServer server(collector, access);
  const UniqueFd listener = listen_unix(settings.local_socket, SOCK_STREAM);
  // Held open, so that its inode can't be reused. A store that is deleted must not be served on.
  const UniqueFd folder = open_file(settings.data, O_RDONLY | O_DIRECTORY);
  const auto store_exists = [&folder] {
    struct stat status{};
    return fstat(folder.get(), &status) == 0 && status.st_nlink > 0;
  };
  const auto is_wanted = [&] {
    return settings.temporary_for != 0
               ? getppid() == settings.temporary_for
               : std::min(server.idle_ns(), site.idle_ns()) < settings.idle_ns;
  };
  while (!signals.next() && is_wanted() && store_exists()) {
    UniqueFd socket(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    // After the accept, so that a command never gets limits from before it began.
    follow_local_settings(settings, limits, collector);
    if (socket && peer_of(socket.get()).uid == geteuid()) server.adopt(std::move(socket));
    std::array<pollfd, 2> waiting = {{{listener.get(), POLLIN, 0}, {signals.fd(), POLLIN, 0}}};
    poll(waiting.data(), waiting.size(), 1000);
  }
  if (store_exists()) remove_quietly(settings.local_socket);
}

void add_storage_options(CLI::App& app, StoragePolicy& policy,
                         std::map<std::string, std::string>& quotas) {
  add_pairs_option(app, "--user-quota", quotas,
                   "A quota for one user, which overrides --quota; 0 for no limit")
      ->type_name("NAME=SIZE");
  add_duration_option(app, "--seal-after", policy.seal_after_ns,
                      "How long records may stay in a journal before they are sealed into Parquet; "
                      "by default 2m, or 10s in a pool");
}

CLI::Option* add_pool_options(CLI::App& app, PoolOptions& pool) {
  CLI::Option* catalogue =
      app.add_option("--catalogue", pool.catalogue,
                     "Join a pool of collectors that share this postgresql:// database");
  const auto add = [&](const char* name, std::string& value, const char* type, const char* help) {
    return app.add_option(name, value, help)->type_name(type)->needs(catalogue);
  };
  BucketOptions& bucket = pool.bucket;
  catalogue->type_name("URL")->needs(
      add("--store", bucket.url, "URL", "Where the pool keeps its records, as s3://BUCKET/PREFIX"));
  add("--s3-endpoint", bucket.endpoint, "URL",
      "The S3 server; by default AWS_ENDPOINT_URL, or else Amazon's");
  add("--s3-region", bucket.region, "NAME",
      "The bucket's region; by default AWS_REGION, or else us-east-1");
  add("--s3-addressing", bucket.addressing, "STYLE",
      "How URLs name the bucket: auto, virtual (BUCKET.HOST) or path (HOST/BUCKET)");
  add("--s3-access-key", bucket.keys.fixed.access_key, "KEY",
      "The S3 access key; by default, AWS_ACCESS_KEY_ID");
  add("--s3-secret-key", bucket.keys.fixed.secret_key, "KEY",
      "The S3 secret key; by default, AWS_SECRET_ACCESS_KEY");
  require_clear_unit(
      add_size_option(
          app, "--cache-size", pool.cache_bytes,
          "How much disk to use for local copies of the bucket's files; by default, 10GiB"),
      {""}, "50GiB")
      ->needs(catalogue);
  add_duration_option(app, "--grace", pool.grace_ns,
                      "How long replaced or removed files stay in the bucket, for queries that "
                      "still read them; by default, 15m")
      ->needs(catalogue);
  CLI::Option* trino =
      add("--trino", pool.trino.url, "URL", "The Trino server that runs `query --engine trino`");
  add("--trino-password-file", pool.trino.password_file, "FILE",
      "The file that holds the password for Trino; without it, TRINO_PASSWORD is used")
      ->needs(trino);
  add("--trino-ca", pool.trino.ca_file, "FILE",
      "The PEM certificates to trust for Trino; by default, the system's")
      ->check(CLI::ExistingFile.description(""))
      ->needs(trino);
  return catalogue;
}

void complete_pool_settings(const CLI::App& app, Settings& settings) {
  constexpr int64_t kSmallestCache = 1 << 20;
  constexpr int64_t kLongestGrace = 365 * 24 * 3600 * kSecond;
  PoolOptions& pool = settings.pool;
  if (pool.cache_bytes < kSmallestCache) throw UsageError("--cache-size must be 1MiB or more.");
  if (pool.grace_ns < kSecond || pool.grace_ns > kLongestGrace)
    throw UsageError("--grace must be from 1s to 365d.");
  pool.trino.complete_from(Environment::current());
  PostgresConnection::prefer_writable_servers();
  pool.bucket.complete_from(Environment::current());
  StoragePolicy& policy = settings.policy;
  if (app.count("--seal-after") == 0) policy.seal_after_ns = PoolOptions::kDefaultSealAge;
  if (policy.keep_for_ns > 0)
    pool.longest_segment_ns = std::min(pool.longest_segment_ns, policy.keep_for_ns / 4);
}

void add_web_options(CLI::App& app, web::SiteOptions& web) {
  CLI::Option* http = app.add_option(
      "--http", web.address, "Where to serve the web page; any address but loopback needs TLS");
  http->type_name("HOST:PORT");
  CLI::Option* certificate =
      app.add_option("--http-cert", web.certificate_file,
                     "Serve the page over HTTPS, with this PEM certificate chain");
  CLI::Option* key =
      app.add_option("--http-key", web.key_file, "The PEM private key for --http-cert");
  certificate->type_name("FILE")->needs(http)->needs(key);
  key->type_name("FILE")->needs(certificate);
  app.add_option("--http-url", web.public_url,
                 "The URL at which browsers reach the page, such as that of a TLS proxy")
      ->type_name("URL")
      ->needs(http);
}

int run(int argc, char** argv) {
  reserve_standard_fds();
  block_write_signals();
  Settings settings;
  CLI::App app(
      "The collector, which stores Kernwire sessions and answers queries about them. Start one "
      "only to share sessions or to run on other hosts: `kernwire` starts a private collector by "
      "itself.",
      kProgram);
  app.footer("Example:\n  kernwire-server --data /var/lib/kernwire --listen :7117");
  app.add_option("--data", settings.data,
                 "The folder that holds the store; the collector writes admin.token there if that "
                 "file is missing")
      ->type_name("DIR")
      ->check([](const std::string& path) { return path.empty() ? "name a folder" : ""; })
      ->required();
  app.add_option("--listen", settings.listen, "Where to serve gRPC; :PORT for every interface")
      ->type_name("HOST:PORT")
      ->capture_default_str();
  add_web_options(app, settings.web);
  add_limit_options(app, settings.limits);
  std::map<std::string, std::string> quotas;
  add_storage_options(app, settings.policy, quotas);
  app.add_option("--max-calls", settings.max_calls,
                 "How many gRPC calls each user may have open at once")
      ->type_name("N")
      ->check(CLI::Range(1, INT32_MAX).description(""))
      ->capture_default_str();
  app.add_option("--metrics", settings.metrics,
                 "Where to serve /metrics, /healthz and /readyz, which need no token")
      ->type_name("HOST:PORT");
  CLI::Option* catalogue = add_pool_options(app, settings.pool);
  bool migrate = false;
  app.add_flag("--migrate", migrate, "Move the store in --data to a new pool, and exit")
      ->needs(catalogue)
      ->configurable(false);
  std::string backup;
  app.add_option("--restore", backup, "Copy this backup into an empty --data folder, and exit")
      ->excludes("--migrate")
      ->type_name("DIR")
      ->configurable(false);
  add_config_option(app);
  // How `kernwire` starts the local collector.
  app.add_option("--local-socket", settings.local_socket)->group("");
  app.add_option("--local-settings", settings.local_settings)->group("");
  app.add_option("--temporary-for", settings.temporary_for)->needs("--local-socket")->group("");
  add_duration_option(app, "--idle-timeout", settings.idle_ns, "")->group("");
  if (const auto status = parse_command_line(app, argc, argv)) return *status;
  settings.policy = with_limits(settings.policy, settings.limits);
  for (const auto& [user, size] : quotas) settings.policy.user_quota_bytes[user] = parse_size(size);
  if (!backup.empty()) {
    restore_backup(backup, settings.data);
    log_line("restored " + backup + " into " + settings.data);
    return 0;
  }

  const bool is_pooled = catalogue->count() > 0;
  if (is_pooled) complete_pool_settings(app, settings);
  if (migrate) {
    move_store_to_pool(settings.data, settings.pool);
    return 0;
  }

  SignalQueue signals({SIGTERM, SIGINT});
  reuse_memory_between_batches();
  prepare_grpc();
  raise_open_file_limit();
  start_grpc_threads();
  if (!settings.local_socket.empty()) {
    name_settings_as_keys_of(settings.local_settings);
    serve_local(settings, signals);
    if (settings.temporary_for != 0) remove_quietly(settings.data);
    return 0;
  }
  settings.listen = normalise_address(settings.listen);
  if (is_pooled) {
    require_store_moved(settings.data);
    Pool pool(settings.data, settings.pool);
    serve_network(settings, signals, pool.store(), pool.fleet_parts(),
                  [&] { return pool.readiness(); });
  } else {
    EmbeddedStore store(settings.data);
    forget_move(settings.data);
    std::optional<DiskCheck> disk;
    if (!settings.metrics.empty()) disk.emplace(store.directory(), settings.policy.min_free_bytes);
    serve_network(settings, signals, store, {}, [&] { return Readiness{disk->trouble()}; });
  }
  return 0;
}

}  // namespace
}  // namespace kernwire::server

int main(int argc, char** argv) {
  return kernwire::run_main(kernwire::server::kProgram,
                            [&] { return kernwire::server::run(argc, argv); });
}
