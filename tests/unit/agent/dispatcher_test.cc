#include "agent/probe/instruments/dispatcher.h"

#include <gmock/gmock.h>

#include <new>
#include <set>

namespace kernwire::probe {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr auto kDriver = CUPTI_CB_DOMAIN_DRIVER_API;
constexpr auto kRuntime = CUPTI_CB_DOMAIN_RUNTIME_API;
constexpr CUpti_CallbackId kFirstRefused = 100;

std::set<CUpti_CallbackId> enabled;

CUptiResult enable(uint32_t on, CUpti_SubscriberHandle, CUpti_CallbackDomain, CUpti_CallbackId id) {
  if (id >= kFirstRefused) return CUPTI_ERROR_INVALID_PARAMETER;
  if (on != 0) {
    enabled.insert(id);
  } else {
    enabled.erase(id);
  }
  return CUPTI_SUCCESS;
}

struct Listener : Instrument {
  std::vector<WantedCallback> callbacks() const override { return wanted; }
  bool is_listening() const override { return listens; }
  void on_failure_recorded() override { ++failures; }
  void on_callback(Callback callback, const void*) override {
    heard.push_back(callback.id);
    if (throws) throw std::bad_alloc();
  }

  std::vector<WantedCallback> wanted;
  bool listens = true;
  bool throws = false;
  std::vector<CUpti_CallbackId> heard;
  int failures = 0;
};

struct DispatcherTest : testing::Test {
  DispatcherTest() {
    enabled.clear();
    first.wanted = {{{kDriver, 1}}, {{kDriver, 2}}};
    second.wanted = {{{kDriver, 2}}, {{kRuntime, 3}}};
  }

  void begin() {
    dispatcher.add(first);
    dispatcher.add(second);
    dispatcher.begin(nullptr, [this](CUptiResult) { ++refusals; });
  }

  void call_everything() {
    for (const auto domain : {kDriver, kRuntime, CUPTI_CB_DOMAIN_NVTX}) {
      for (CUpti_CallbackId id = 0; id < 9; ++id) dispatcher.on_callback({domain, id}, nullptr);
    }
  }

  const CuptiApi cupti{.enable_callback = enable};
  Dispatcher dispatcher{cupti};
  Listener first;
  Listener second;
  int refusals = 0;
};

TEST_F(DispatcherTest, EachGetsOnlyWhatItWantsThoughAnotherThrows) {
  first.throws = true;
  begin();
  call_everything();
  EXPECT_THAT(first.heard, ElementsAre(1, 2));
  EXPECT_THAT(second.heard, ElementsAre(2, 3));
}

TEST_F(DispatcherTest, ACallbackIsOnWhileAnyoneListens) {
  begin();
  EXPECT_THAT(enabled, ElementsAre(1, 2, 3));
  first.listens = false;
  dispatcher.tick();
  EXPECT_THAT(enabled, ElementsAre(2, 3));
  call_everything();
  EXPECT_THAT(first.heard, IsEmpty());
  first.listens = true;
  second.listens = false;
  dispatcher.tick();
  EXPECT_THAT(enabled, ElementsAre(1, 2));
}

TEST_F(DispatcherTest, OneThatRestsStillHearsOfItsFailedCalls) {
  first.listens = false;
  begin();
  dispatcher.on_failure_recorded({kDriver, 1});
  EXPECT_EQ(first.failures, 1);
  EXPECT_EQ(second.failures, 0);
}

TEST_F(DispatcherTest, OnlyTheRefusalOfARequiredCallbackIsReported) {
  first.wanted = {{{kDriver, kFirstRefused}, /*is_required=*/true}, {{kDriver, kFirstRefused + 1}}};
  begin();
  EXPECT_EQ(refusals, 1);
  EXPECT_THAT(enabled, ElementsAre(2, 3));
}

}  // namespace
}  // namespace kernwire::probe
