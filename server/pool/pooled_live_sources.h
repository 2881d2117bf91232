#pragma once

#include "server/fleet/live_sources.h"
#include "server/pool/membership.h"

namespace kernwire::server {

// Every collector's uploads, through the catalogue. An instruction waits there until the collector
// that has its source on the line has delivered it.
class PooledLiveSources final : public LiveSources {
 public:
  PooledLiveSources(SqlDatabase& db, const Membership& membership)
      : db_(db), membership_(membership) {}

  bool is_live(const SourceRecord& source) const override;
  std::vector<std::string> sources() const override;
  void expect(const std::vector<std::string>& sources) override;
  std::vector<std::string> send(const std::vector<std::string>& sources,
                                const v1::RunControl& control) override;
  void post(const std::string& source, const v1::RunControl& control) override;
  std::string trouble(const std::string& source) const override;

 private:
  using Troubles = std::map<std::string, std::string>;  // by source

  void announce(const Troubles& sources);
  std::shared_ptr<const Troubles> read_all() const;
  // As the catalogue had them a moment ago.
  std::shared_ptr<const Troubles> all_lately() const;
  void relay_controls();

  SqlDatabase& db_;
  const Membership& membership_;
  mutable std::mutex mutex_;
  mutable std::shared_ptr<const Troubles> all_;
  mutable int64_t read_at_ = 0;
  // From a control's position in the catalogue to its source and its number in our queue.
  std::map<int64_t, std::pair<std::string, uint64_t>> relayed_;
  Periodic announcing_{kSecond, [this] { announce(on_line()); }};
  Periodic relaying_{100 * kMillisecond, [this] { relay_controls(); }};
};

}  // namespace kernwire::server
