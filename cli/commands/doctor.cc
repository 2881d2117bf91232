#include <fmt/format.h>
#include "cli/collector/client.h"
#include "cli/commands/commands.h"
#include "cli/print/narrative.h"
#include "cli/run/remote_run.h"
#include "common/cuda/cupti_versions.h"
#include "common/os/clock.h"
#include "common/os/error.h"
#include "common/terminal/terminal.h"
#include "common/text/text.h"
#include "common/values/units.h"

namespace kernwire::cli {
namespace {

constexpr int64_t kLargeClockOffset = kSecond;
constexpr const char* kBlocksMetric = "sm__ctas_launched.sum";
const std::vector<std::string> kOrder = {"collector", "driver", "gpus",   "cupti", "counters",
                                         "spool",     "clock",  "launch", "trace"};

struct DoctorOptions {
  std::string agent, ssh, cupti;
  Pairs variables;
  Format format = Format::kTable;
};

std::string why_not_stored(const RunResult& result) {
  return result.notes.empty() ? "the test was not stored." : result.notes.back().message();
}

// Runs the agent's self-test as an ordinary session, and reads the findings out of that session.
class Doctor {
 public:
  explicit Doctor(const DoctorOptions& options) : options_(options) {}

  Table examine(const Settings& settings) {
    if (check_collector(settings)) {
      test_host(settings);
      test_counters(settings);
    } else if (options_.agent.empty() && !Client(settings).is_local()) {
      test_host(settings.with_server("local"));
      test_counters(settings.with_server("local"));
    }
    Table table{"doctor", {"check", "status", "detail"}};
    for (const std::string& check : kOrder) {
      if (const auto found = findings_.find(check); found != findings_.end()) {
        table.rows.push_back({check, found->second.first, found->second.second});
      }
    }
    return table;
  }

 private:
  // If a check is added twice, its first finding is kept.
  void add(const std::string& check, const std::string& status, const std::string& detail) {
    findings_.try_emplace(check, status, detail);
  }

  bool check_collector(const Settings& settings) {
    try {
      Client client(settings);
      const v1::Identity identity = client.who_am_i();
      const std::string address = client.address();
      add("collector", "ok",
          address.empty() ? "local, with sessions in " + settings.local_store().string()
                          : fmt::format("{}, version {}, as {} ({})", address, identity.version(),
                                        identity.user(), identity.role()));
      return true;
    } catch (const UsageError&) {
      throw;
    } catch (const Error& error) {
      add("collector", "failed", error.what());
      return false;
    }
  }

  v1::LaunchRequest request() const {
    v1::LaunchRequest request;
    if (!options_.agent.empty()) request.add_agents(valid_utf8(options_.agent));
    v1::RunSpec& run = *request.mutable_run();
    run.set_self_test(true);
    run.set_ssh(valid_utf8(options_.ssh));
    run.add_argv("kernwire");
    run.add_argv("doctor");
    run.set_timeout_ns(120 * kSecond);
    run.set_cupti(options_.cupti);
    for (const auto& [key, value] : options_.variables) run.add_env(key + "=" + value);
    return request;
  }

  void test_host(const Settings& settings) {
    try {
      const RunResult result = run_where_asked(settings, request(), {});
      if (!result.stored) return add("trace", "failed", why_not_stored(result));
      Client client(settings);
      read_notes(client, result.session);
      read_output(client, result.session);
      read_records(client, result.session);
      client.remove_session(result.session);
    } catch (const Error& error) {
      add("trace", "failed", error.what());
    }
  }

  // At worst a warning, since tracing does not need counters.
  void test_counters(const Settings& settings) {
    if (findings_["trace"].first != "ok") {
      return add("counters", "unknown", "the test did not get this far");
    }
    try {
      v1::LaunchRequest counting = request();
      counting.mutable_run()->mutable_counters()->add_names(kBlocksMetric);
      const RunResult result = run_where_asked(settings, counting, {});
      if (!result.stored) return add("counters", "unknown", why_not_stored(result));
      Client client(settings);
      const Table table = client.query(
          fmt::format("SELECT (SELECT sum(value)::BIGINT FROM counters WHERE metric = '{}') AS "
                      "blocks, (SELECT min('[' || code || '] ' || message) FROM notes WHERE "
                      "severity = 'error') AS fault",
                      kBlocksMetric),
          result.session);
      client.remove_session(result.session);
      const std::string fault = table.text(table.rows.at(0), "fault");
      if (!fault.empty()) return add("counters", "warning", fault);
      const bool is_right = table.integer(table.rows[0], "blocks") == 1;
      add("counters", is_right ? "ok" : "warning",
          is_right ? "a test kernel was measured, and the counters showed its one block"
                   : "the counters did not show the test kernel's one block; tracing works without "
                     "counters");
    } catch (const Error& error) {
      add("counters", "unknown", error.what());
    }
  }

  void read_notes(Client& client, const std::string& session) {
    const Table notes = client.report(session, {"notes"}, 0).at(0);
    for (const Row& row : notes.rows) {
      const std::string code = notes.text(row, "code");
      const char* check = code == "no_driver"          ? "driver"
                          : code == "no_gpu"           ? "gpus"
                          : code.starts_with("cupti_") ? "cupti"
                                                       : "trace";
      if (notes.text(row, "severity") == "info") continue;
      add(check, "failed", fmt::format("[{}] {}", code, notes.text(row, "message")));
    }
  }

  void read_output(Client& client, const std::string& session) {
    std::string text;
    follow_output(client, session, [&](const v1::Output& output) {
      if (!output.is_stderr()) text += output.data();
    });
    for (const std::string& line : split(valid_utf8(text), '\n')) {
      const std::vector<std::string> fields = split(line, '\t');
      if (fields.size() == 3) add(fields[0], fields[1], fields[2]);
    }
  }

  void read_records(Client& client, const std::string& session) {
    const Table table = client.query(
        "SELECT * FROM (SELECT string_agg(device || ': ' || name, ', ' ORDER BY device) AS gpus "
        "FROM devices), (SELECT max(cupti_path) AS path, max(cupti_version) AS version FROM "
        "processes), (SELECT arg_min(collector_offset_ns, collector_error_ns) AS skew, "
        "min(collector_error_ns) AS error FROM clock_samples), (SELECT count(duration_ns) AS "
        "kernels FROM kernels)",
        session);
    const Row& row = table.rows.at(0);
    if (const std::string gpus = table.text(row, "gpus"); !gpus.empty()) add("gpus", "ok", gpus);
    if (const auto version = table.integer(row, "version")) {
      const std::string defect = known_cupti_defect(*version);
      const std::string remarks(trim(defect + " " + cupti_caveat(*version)));
      add("cupti", defect.empty() ? "ok" : "warning",
          fmt::format("{} ({}){}", cupti_release(*version), table.text(row, "path"),
                      remarks.empty() ? "" : ". " + remarks));
    }
    if (const auto skew = table.integer(row, "skew")) {
      const bool large = std::abs(*skew) > kLargeClockOffset;
      add("clock", large ? "warning" : "ok",
          fmt::format("{} {} the collector's, to within {}{}", format_duration(std::abs(*skew)),
                      *skew > 0 ? "behind" : "ahead of",
                      format_duration(table.integer(row, "error").value_or(0)),
                      large ? "; check NTP on both hosts" : ""));
    }
    for (const char* check : {"gpus", "cupti"})
      add(check, "unknown", "the test did not get this far");
    const bool traced = table.integer(row, "kernels") == 1;
    add("trace", traced ? "ok" : "failed",
        traced ? "one kernel was launched, recorded, stored and read back"
               : "the test kernel was not recorded; the checks above say why");
  }

  const DoctorOptions& options_;
  std::map<std::string, std::pair<std::string, std::string>> findings_;
};

}  // namespace

void add_doctor(Command& root) {
  Command command = root.add("doctor", "Check whether a host can be profiled, and if not, say why",
                             "kernwire doctor --on node17");
  auto& options = command.keep<DoctorOptions>();
  command.text("--on", options.agent, "AGENT",
               "Check the host where this agent runs, instead of the local host");
  command.text("--ssh", options.ssh, "DESTINATION", "Check a remote host through ssh");
  command.pairs("--env", options.variables,
                "Set an environment variable that the real job will have");
  command.text("--cupti", options.cupti, "PATH", "The libcupti to try, or its folder");
  command.format(options.format);
  command.on_run([&options](const Settings& settings) {
    if (!options.agent.empty() && !options.ssh.empty())
      throw UsageError("--on and --ssh both name a host. Give one of them.");
    const Table table = Doctor(options).examine(settings);
    print_listing(table, options.format);
    const auto failed = [&](const Row& row) { return table.text(row, "status") == "failed"; };
    return std::ranges::any_of(table.rows, failed) ? 1 : 0;
  });
}

}  // namespace kernwire::cli
