#include <unistd.h>

#include "agent/health/monitor.h"
#include "agent/health/neighbours.h"
#include "tests/unit/support.h"

namespace kernwire::agent {
namespace {

using testing::Pair;

// Past the kernel's limit, as a host's pid may be to a container.
constexpr pid_t kNoPid = 1 << 23;

TEST(HealthReading, KeepsWhatIsWellFormed) {
  const auto reading =
      HealthReading::parse("GPU-1\t5\tpower_watts=70.5\ta=nan\tb=\t=1\tC=1\td\tpids=7,8,");
  ASSERT_TRUE(reading);
  EXPECT_THAT(reading->values, ElementsAre(Pair("power_watts", 70.5)));
  EXPECT_EQ(reading->pids, std::vector<pid_t>({7, 8}));
  EXPECT_FALSE(HealthReading::parse("WARNING: infoROM is corrupted"));
  EXPECT_FALSE(HealthReading::parse("GPU-1\tsoon"));
}

TEST(Neighbours, OnTheHostAStrangerIsALiveProcessOutsideTheRun) {
  const Neighbours alone("", true);
  EXPECT_EQ(alone.count_strangers({getpid(), getppid(), kNoPid, 0}, 1, true), 1);
  EXPECT_EQ(alone.count_strangers({getpid()}, 0, false), 0);
}

TEST(Neighbours, InAContainerOnlyTheCountIsSure) {
  const Neighbours alone("", false);
  EXPECT_EQ(alone.count_strangers({kNoPid, kNoPid + 1}, 2, true), 0);
  EXPECT_EQ(alone.count_strangers({kNoPid, kNoPid + 1}, 1, true), 1);
  EXPECT_EQ(alone.count_strangers({getpid()}, 0, true), 0);
  EXPECT_EQ(alone.count_strangers({kNoPid, kNoPid + 1}, 1, false), std::nullopt);
  EXPECT_EQ(Neighbours("job", false).count_strangers({kNoPid, kNoPid + 1}, 1, true), std::nullopt);
}

TEST(Neighbours, OneTaskOfAJobAtATimeClaimsAGpu) {
  const TemporaryFolder unique;
  const Neighbours first(unique.path(), true);
  const Neighbours second(unique.path(), true);
  auto claim = first.claim("GPU-1");
  ASSERT_TRUE(claim);
  EXPECT_FALSE(second.claim("GPU-1"));
  EXPECT_TRUE(second.claim("GPU-2"));
  EXPECT_TRUE(Neighbours(unique / "another job", true).claim("GPU-1"));
  claim.reset();
  EXPECT_TRUE(second.claim("GPU-1"));
}

}  // namespace
}  // namespace kernwire::agent
