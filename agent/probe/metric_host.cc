#include "agent/probe/metric_host.h"

namespace kernwire::probe {

MetricHost::MetricHost(const ProfilerLibrary& cupti, const std::string& chip,
                       const uint8_t* availability)
    : cupti_(cupti),
      host_(cupti(calls::HostInitialize{.chip = chip.c_str(), .availability = availability}).host) {
}

MetricHost::~MetricHost() {
  calls::HostDeinitialize call{.host = host_};
  cupti_.attempt(call);
}

Schedule::Schedule(const ProfilerLibrary& cupti, const std::string& chip,
                   std::vector<std::string> metrics, const uint8_t* availability)
    : cupti_(cupti), names_(std::move(metrics)) {
  for (const std::string& name : names_) pointers_.push_back(name.c_str());
  try {
    configure(chip, availability, pointers_);
  } catch (const ProfilerFailure&) {
    // CUPTI does not say which metric it refused. It may refuse one that a cut-down card lacks only
    // when the configuration is made.
    const auto is_refused = [&](const char* metric) {
      try {
        configure(chip, availability, {&metric, 1});
        return false;
      } catch (const ProfilerFailure&) {
        return true;
      }
    };
    std::erase_if(pointers_, is_refused);
    if (pointers_.empty()) throw;
    configure(chip, availability, pointers_);
  }
}

void Schedule::configure(const std::string& chip, const uint8_t* availability,
                         std::span<const char* const> metrics) {
  host_ = std::make_unique<MetricHost>(cupti_, chip, availability);
  void* host = host_->handle();
  cupti_(calls::AddMetrics{.host = host, .metrics = metrics.data(), .count = metrics.size()});
  config_.resize(cupti_(calls::GetConfigSize{.host = host}).config_size);
  cupti_(calls::GetConfig{.host = host, .config_size = config_.size(), .config = config_.data()});
  passes_ =
      cupti_(calls::GetPasses{.config_size = config_.size(), .config = config_.data()}).passes;
}

std::vector<double> Schedule::evaluate(const std::vector<uint8_t>& data) const {
  std::vector<double> values(pointers_.size());
  cupti_(calls::Evaluate{.host = host_->handle(),
                         .data = data.data(),
                         .data_size = data.size(),
                         .range = 0,
                         .metrics = pointers_.data(),
                         .count = pointers_.size(),
                         .values = values.data()});
  return values;
}

}  // namespace kernwire::probe
