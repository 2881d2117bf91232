// Theoretical occupancy, against Nsight Compute's own figures and NVIDIA's calculator.

#include <cuda_occupancy.h>
#include <fmt/format.h>

#include <random>

#include "common/text/text.h"
#include "tests/unit/server/scene.h"

namespace kernwire::server {
namespace {

struct Architecture {
  int major, minor, threads, shared_kib, registers = 65536;
};

// From the technical specifications in CUDA's programming guide.
constexpr Architecture kArchitectures[] = {
    {3, 5, 2048, 48},   {3, 7, 2048, 112, 131072}, {5, 0, 2048, 64},   {5, 2, 2048, 96},
    {6, 0, 2048, 64},   {6, 1, 2048, 96},          {7, 0, 2048, 96},   {7, 5, 1024, 64},
    {8, 0, 2048, 164},  {8, 6, 1536, 100},         {8, 7, 1536, 164},  {8, 9, 1536, 100},
    {9, 0, 2048, 228},  {10, 0, 2048, 228},        {10, 3, 2048, 228}, {11, 0, 1536, 228},
    {12, 0, 1536, 100}, {12, 1, 1536, 100}};

std::string capability(const Architecture& gpu) {
  return fmt::format("{}.{}", gpu.major, gpu.minor);
}

// Of one SM. Empty if the header does not know this GPU.
std::optional<int> nvidias_warps(const Architecture& gpu, int threads, int registers, int shared) {
  cudaOccDeviceProp device;
  device.computeMajor = gpu.major;
  device.computeMinor = gpu.minor;
  device.maxThreadsPerBlock = 1024;
  device.maxThreadsPerMultiprocessor = gpu.threads;
  device.regsPerBlock = 65536;
  device.regsPerMultiprocessor = gpu.registers;
  device.warpSize = 32;
  device.sharedMemPerBlock = 48 << 10;
  device.sharedMemPerMultiprocessor = gpu.shared_kib << 10;
  device.numSms = 100;
  device.reservedSharedMemPerBlock = gpu.major >= 8 ? 1024 : 0;
  cudaOccFuncAttributes kernel;
  kernel.maxThreadsPerBlock = 1024;
  kernel.numRegs = registers;
  const cudaOccDeviceState state;
  cudaOccResult result{};
  if (cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &kernel, &state, threads, shared) !=
      CUDA_OCC_SUCCESS) {
    return std::nullopt;
  }
  return result.activeBlocksPerMultiprocessor * ((threads + 31) / 32);
}

// Nsight Compute rounds to hundredths of a kB. These sizes are whole multiples of 16 bytes.
int64_t bytes_in(const std::string& text) {
  if (!text.ends_with('K')) return std::stoll(text);
  return 16 * std::llround(std::stod(text) * 1000 / 16);
}

class Occupancy : public Scene {
 protected:
  // Each architecture is a device, of which only what every source states is known.
  Occupancy() {
    facts_ = "processes { process: 1 }";
    for (const Architecture& gpu : kArchitectures) {
      facts_ += fmt::format(
          "devices {{ device: {} compute_capability: '{}' sm_count: 100 max_threads_per_sm: {} }}",
          &gpu - kArchitectures, capability(gpu), gpu.threads);
    }
    use("9.0");
  }

  void use(const std::string& name) {
    lane_.device = std::ranges::find(kArchitectures, name, capability) - kArchitectures;
  }

  // Earlier ones are longer, and so come first in the section.
  void launch(const std::string& name, int64_t threads, int64_t registers, int64_t shared = 0,
              int64_t configured = kNull, int64_t blocks = 100'000) {
    const int64_t duration = kMillisecond - ++launches_;
    builder_.add_kernel(work(launches_ * kMillisecond, duration, lane_), *named(name),
                        {{blocks, 1, 1}, {threads, 1, 1}, registers, 0, shared, configured});
  }

  int64_t launches_ = 0;
};

TEST_F(Occupancy, MatchesEveryFigureOfNsightCompute) {
  const auto table = read_file(KERNWIRE_CORPUS "/occupancy.tsv");
  if (!table) GTEST_SKIP() << "needs the corpus";
  Rows expected;
  for (const std::string& line : split(table->substr(table->find('\n')), '\n')) {
    std::vector<std::string> cells = split(line, '\t');
    if (cells.size() == 12) cells.insert(cells.begin() + 5, "0");  // Volta reserves nothing
    use(cells[0]);
    launch(fmt::format("k{}", launches_), std::stoi(cells[1]), std::stoi(cells[2]),
           bytes_in(cells[3]) + bytes_in(cells[4]), bytes_in(cells[6]));
    expected.push_back(
        fmt::format("{}|{:.3f}", fmt::join(cells.begin() + 7, cells.begin() + 11, "|"),
                    std::stod(cells[11]) * 32 / kArchitectures[lane_.device].threads));
    EXPECT_NEAR(std::stod(expected.back().substr(expected.back().rfind('|') + 1)),
                std::stod(cells[12]) / 100, 0.001);
  }
  ASSERT_GT(expected.size(), 20U);
  EXPECT_EQ(
      section("occupancy",
              "blocks_by_sm blocks_by_registers blocks_by_shared_memory blocks_by_warps occupancy"),
      expected);
}

TEST_F(Occupancy, AgreesWithNvidiasCalculatorOnEveryArchitecture) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  const auto below = [&](unsigned limit) { return static_cast<int>(random() % limit); };
  Rows expected;
  for (const Architecture& gpu : kArchitectures) {
    use(capability(gpu));
    for (int i = 0; i < 100; ++i) {
      const int threads = 1 + below(i % 2 == 0 ? 1024 : 128);
      const int registers = below(i % 3 == 0 ? 256 : 64);
      const int shared = i % 4 == 0 ? 0 : below(i % 4 == 1 ? 48 << 10 : 4096);
      const int warps = nvidias_warps(gpu, threads, registers, shared).value_or(0);
      if (warps == 0) continue;
      int best = warps;
      for (int size = 32; size <= 1024; size += 32) {
        best = std::max(best, nvidias_warps(gpu, size, registers, shared).value_or(0));
      }
      const auto text = [&](int count) {
        return fmt::format("{:.3f}", 32.0 * count / gpu.threads);
      };
      launch(fmt::format("k{}", launches_), threads, registers, shared);
      expected.push_back(text(warps) + "|" + (best > warps ? text(best) : "NULL"));
    }
  }
  ASSERT_GT(expected.size(), 1000U);
  EXPECT_THAT(section("occupancy", "occupancy better_occupancy"), ElementsAreArray(expected));
}

TEST_F(Occupancy, NamesTheLimiterAndWhatWouldRaiseIt) {
  launch("full", 256, 32);
  launch("small_blocks", 32, 32);
  launch("odd_blocks", 768, 16);
  launch("registers", 256, 128);
  launch("tiles", 128, 32, 100 << 10);
  launch("fitted_split", 256, 128, 30 << 10, 64 << 10);
  launch("small_split", 1024, 16, 30 << 10, 32 << 10);
  EXPECT_THAT(
      section("occupancy",
              "label occupancy limiter better_block_size better_occupancy better_registers"),
      ElementsAre(
          "full|1.000|NULL|NULL|NULL|NULL", "small_blocks|0.500|block size|64|1.000|NULL",
          "odd_blocks|0.750|block size|1024|1.000|NULL", "registers|0.250|registers|NULL|NULL|80",
          "tiles|0.125|shared memory|1024|1.000|NULL", "fitted_split|0.250|registers|NULL|NULL|80",
          "small_split|0.500|shared memory|NULL|NULL|NULL"));
}

TEST_F(Occupancy, WavesAreOfTheGridThatTookMostTime) {
  launch("k", 256, 32, 0, kNull, 400);
  for (int i = 0; i < 2; ++i) launch("k", 256, 32, 0, kNull, 2000);
  EXPECT_THAT(section("occupancy", "count blocks_per_sm waves"), ElementsAre("3|8|2.500"));
}

TEST_F(Occupancy, IsNullWithoutItsInputsAndNeverAnError) {
  constexpr int64_t kHuge = int64_t{1} << 60;
  launch("no_registers", 256, kNull);
  launch("no_shared", 256, 32, kNull);
  launch("no_block", kNull, 32);
  launch("empty", 0, 32);
  launch("too_large", 1024, 255);
  builder_.add_kernel(work(0, 1, lane_), *named("absurd"),
                      {{kHuge, kHuge, kHuge}, {kHuge, kHuge, kHuge}, kHuge, kHuge, kHuge});
  facts_ +=
      "devices { device: 50 compute_capability: '99.0' max_threads_per_sm: 2048 }"
      "devices { device: 51 compute_capability: '9.0' max_threads_per_sm: 2048 warp_size: 64 }";
  for (const int64_t device : {int64_t{50}, int64_t{51}, int64_t{52}, kNull}) {
    lane_.device = device;
    launch("unknown_gpu", 256, 32);
  }
  builder_.add_kernel(work(0, 1, lane_), *named("stated"), {.occupancy_ppm = 750'000});
  EXPECT_THAT(section("occupancy", "label share occupancy limiter"),
              ElementsAre("stated|0.000|0.750|NULL"));
  EXPECT_THAT(rows("SELECT count(*), count(occupancy) FROM kernels"), ElementsAre("11|1"));
}

TEST_F(Occupancy, EachHostHasItsOwnGpusBeforeAndAfterSealing) {
  for (const auto& [host, limits] :
       {std::pair("a", "'8.0' max_threads_per_sm: 2048"),
        {"b", "'8.6' max_threads_per_sm: 1536"},
        {"c", "'8.0' max_threads_per_sm: 2048 max_blocks_per_sm: 8"}}) {
    builder_.add_kernel(work(0, 1), *named("k"),
                        {.block = {8, 2, 2}, .registers = 16, .shared_bytes = 0});
    add({builder_.take(), with_end(batch_from(fmt::format(
                              "devices {{ device: 0 compute_capability: {} }}", limits)))},
        kSession, host);
  }
  const std::string sql = "SELECT occupancy FROM kernels ORDER BY host";
  EXPECT_THAT(rows(sql), ElementsAre("0.500", "0.333", "0.125"));
  seal();
  EXPECT_THAT(rows(sql), ElementsAre("0.500", "0.333", "0.125"));
}

TEST_F(Occupancy, AdviceIsForKernelsThatTheUserCanMend) {
  launch("ampere_sgemm_128x64_nn", 128, 250);
  launch("one_wave", 32, 32, 0, kNull, 3200);
  launch("half_full", 256, 64);
  launch("mine", 32, 32);
  EXPECT_THAT(section("advice", "rule saving_ns evidence fix"),
              Contains(AllOf(
                  HasSubstr("low_occupancy|499998|1 kernel "),
                  HasSubstr("mine, for 1 ms: its occupancy is 50%, limited by block size"),
                  HasSubstr("Try blocks of 64 threads, which would have an occupancy of 100%"))));
}

}  // namespace
}  // namespace kernwire::server
