#include "cli/top/frame.h"

#include <fmt/format.h>

#include <cmath>

#include "cli/print/health_table.h"
#include "cli/print/narrative.h"
#include "common/values/units.h"

namespace kernwire::cli {
namespace {

constexpr int kBarWidth = 10;
// Three lines for the session, and a blank line and a heading for each table.
constexpr size_t kFixedLines = 7;

std::string rate(const Table& table, const Row& row) {
  const auto* rate = std::get_if<double>(&table.at(row, "launches_per_second"));
  return rate != nullptr ? format_count(std::llround(*rate)) : "-";
}

std::string bar(double share) {
  std::string text;
  for (int i = 0; i < kBarWidth; ++i) text += i + 0.5 < share * kBarWidth ? "█" : "·";
  return text;
}

void describe_session(Narrative& out, const Table& session) {
  const Row& row = session.rows.at(0);
  const auto count = [&](const char* column) { return session.integer(row, column).value_or(0); };
  const std::string name = session.text(row, "name");
  out.line(fmt::format("Session {}{}, {}: {}", session.text(row, "session"),
                       name.empty() ? "" : " (" + name + ")", session.text(row, "state"),
                       session.text(row, "command").substr(0, 200)));
  out.line(fmt::format("{}, {}, {} dropped", counted(count("processes"), "process", "processes"),
                       counted(count("kernels"), "kernel"),
                       count("dropped") == 0 ? "nothing" : counted(count("dropped"), "record")));
  const bool is_withheld =
      std::holds_alternative<std::monostate>(session.at(row, "launches_per_second"));
  out.line(fmt::format("From {} to {}: {}", format_duration(count("from_ns")),
                       format_duration(count("until_ns")),
                       session.text(row, "paused") == "true" ? "not recording"
                       : is_withheld ? "CUPTI holds records back until the GPU's work has finished"
                                     : rate(session, row) + " launches/s"));
}

Table gpus_for_people(const Table& gpus, size_t most) {
  Table shown{.columns = {"GPU", "busy %", " ", "launches/s"}};
  Table readings{.columns = gpus.columns};
  Row names;
  const bool many_hosts =
      gpus.text(gpus.rows.front(), "host") != gpus.text(gpus.rows.back(), "host");
  for (const Row& row : gpus.rows) {
    if (shown.rows.size() + 1 >= most && gpus.rows.size() > most) {
      names.emplace_back(fmt::format("and {} more", gpus.rows.size() - shown.rows.size()));
      shown.rows.push_back({"…", {}, {}, {}});
      break;
    }
    const auto* share = std::get_if<double>(&gpus.at(row, "busy_share"));
    shown.rows.push_back(
        {(many_hosts ? gpus.text(row, "host") + ":" : "") + gpus.text(row, "device"),
         share != nullptr ? Decimal{fmt::format("{:.1f}", *share * 100)} : Cell(),
         share != nullptr ? bar(*share) : std::string(), Decimal{rate(gpus, row)}});
    readings.rows.push_back(row);
    names.push_back(gpus.at(row, "name"));
  }
  add_health_columns(shown, readings);
  // Last, since a narrow terminal cuts lines short.
  shown.columns.emplace_back("name");
  for (size_t i = 0; i < names.size(); ++i) shown.rows[i].push_back(names[i]);
  return shown;
}

}  // namespace

std::string draw_frame(const Activity& activity, Format format, size_t height) {
  std::string frame;
  Narrative out(format, false, [&frame](std::string_view text) { frame += text; });
  describe_session(out, activity.session);
  size_t room = std::max(height, kFixedLines + 2) - kFixedLines;
  if (!activity.gpus.rows.empty()) {
    const Table gpus = gpus_for_people(activity.gpus, room - room / 3);
    room -= gpus.rows.size();
    frame += '\n';
    out.table(gpus);
  }
  // Its blank line and heading take two lines, and the kernels keep at least one.
  if (!activity.open_now.rows.empty() && room >= 4) {
    Table open = activity.open_now;
    const size_t most = activity.kernels.rows.empty() ? room - 3 : (room - 2) / 2;
    open.rows.resize(std::min(most, open.rows.size()));
    room -= open.rows.size() + 2;
    frame += '\n';
    out.table(open, {"open_ns", "rank", "process", "device", "kind", "name"});
  }
  frame += '\n';
  Table kernels = activity.kernels;
  kernels.rows.resize(std::min(room, kernels.rows.size()));
  if (activity.kernels.rows.empty()) {
    out.line("No finished kernel has been recorded for this time.");
  } else {
    out.table(kernels);
  }
  return frame;
}

}  // namespace kernwire::cli
