#include <future>

#include "cli/commands/commands.h"
#include "cli/top/frame.h"
#include "cli/top/screen.h"
#include "common/os/clock.h"
#include "common/os/error.h"
#include "common/os/signals.h"
#include "common/terminal/terminal.h"
#include "common/text/text.h"

namespace kernwire::cli {
namespace {

constexpr size_t kLinesOffScreen = 40;
constexpr int kKeyMilliseconds = 30;

struct TopOptions {
  std::string session;
  int64_t interval = kSecond;
  int64_t window = 2 * kSecond;
  bool once = false;
  Format format = Format::kTable;
};

// The collector is read on another thread, so that keys and signals never wait for it.
class LiveView {
 public:
  LiveView(Client& client, ActivityReader& reader, SignalQueue& signals, Activity first,
           int64_t interval)
      : client_(client),
        reader_(reader),
        signals_(signals),
        latest_(std::move(first)),
        interval_(interval) {}

  // Returns the session's last activity, once it has ended.
  Activity follow() {
    draw();
    while (!latest_.has_ended) {
      if (screen_->wants_to_quit(kKeyMilliseconds)) quit(0);
      while (const auto signal = signals_.next()) on_signal(signal->number);
      if (!reading_.valid() && monotonic_ns() >= next_read_) {
        read_began_ = monotonic_ns();
        reading_ = std::async(std::launch::async, [this] { return reader_.read(); });
      } else if (reading_.valid() &&
                 reading_.wait_for(std::chrono::seconds(0)) == std::future_status::ready) {
        take_reading();
      }
    }
    return latest_;
  }

 private:
  void take_reading() {
    try {
      latest_ = reading_.get();
      status_ = "q quits; the program goes on";
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kUnavailable && error.code() != ErrorCode::kExhausted) throw;
      status_ = "Out of date: " + printable(error.what());
      client_.disconnect();
    }
    // However slow a reading is, we keep the collector busy for at most a quarter of the time.
    next_read_ = read_began_ + std::max(interval_, 4 * (monotonic_ns() - read_began_));
    draw();
  }

  void draw() {
    screen_->show(draw_frame(latest_, Format::kTable, screen_->height() - 1) + status_);
  }

  void on_signal(int number) {
    if (number == SIGTSTP) {
      screen_.reset();
      raise(SIGSTOP);
      screen_.emplace();
    } else if (number != SIGWINCH) {
      quit(number == SIGINT ? 0 : 128 + number);
    }
    draw();
  }

  // Without waiting for a reading in progress.
  [[noreturn]] void quit(int status) {
    screen_.reset();
    _exit(status);
  }

  Client& client_;
  ActivityReader& reader_;
  SignalQueue& signals_;
  Activity latest_;
  const int64_t interval_;
  std::optional<Screen> screen_{std::in_place};
  std::string status_ = "q quits; the program goes on";
  std::future<Activity> reading_;
  int64_t read_began_ = 0;
  int64_t next_read_ = monotonic_ns() + interval_;
};

int top(const Settings& settings, const TopOptions& options) {
  if (options.interval <= 0 || options.window <= 0) {
    throw UsageError("--interval and --window must be above 0. Try 1s.");
  }
  const bool is_live = !options.once && options.format == Format::kTable &&
                       isatty(STDOUT_FILENO) != 0 && settings.environment().get("TERM") != "dumb";
  // gRPC's threads must start with the signals blocked. This thread blocks them again only while it
  // has the screen.
  SignalQueue early({SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGWINCH});
  Client client(settings);
  ActivityReader reader(client, options.session, options.window);
  early.release();
  Activity activity = reader.read();
  if (is_live && activity.is_running()) {
    SignalQueue signals({SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGWINCH});
    activity = LiveView(client, reader, signals, activity, options.interval).follow();
  }
  if (is_for_people(options.format)) {
    print_data(draw_frame(activity, options.format, kLinesOffScreen));
  } else {
    write_tables(options.format,
                 {activity.session, activity.gpus, activity.kernels, activity.open_now},
                 print_data);
  }
  if (activity.is_running()) return 0;
  const std::string id = activity.session.text(activity.session.rows.at(0), "session");
  say("the session is not running, so this view shows its last GPU work. For the whole session: "
      "kernwire report " +
      id);
  return 0;
}

}  // namespace

void add_top(Command& root) {
  Command command = root.add("top", "Watch a running session's GPUs and kernels",
                             "kernwire top last --window 10s");
  auto& options = command.keep<TopOptions>();
  command.session(options.session);
  command.duration("--interval", options.interval, "The time between updates; by default, 1s");
  command.duration("--window", options.window,
                   "How much recent time each view covers; by default, 2s");
  command.flag("--once", options.once,
               "Print one view and exit; this is the default when the output is not a terminal");
  command.format(options.format);
  command.on_run([&options](const Settings& settings) { return top(settings, options); });
}

}  // namespace kernwire::cli
