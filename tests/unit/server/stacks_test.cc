// Stacks and CPU samples: their tables, their sections, and the places that findings name.
#include <fmt/format.h>

#include "common/records/stack_table.h"
#include "tests/unit/server/scene.h"

namespace kernwire::server {
namespace {

using testing::AllOf;
using testing::EndsWith;
using testing::StartsWith;

constexpr int64_t kMs = 1'000'000;

Frame python(std::string_view function, std::string_view file = {}, int64_t line = kNull) {
  return {.is_python = true, .function = function, .file = file, .line = line};
}

Frame native(std::string_view function, std::string_view library, std::string_view file = {},
             int64_t line = kNull) {
  return {.function = function, .file = file, .line = line, .library = library};
}

const Frame kLaunch = native("cudaLaunchKernel", "/usr/local/cuda/lib64/libcudart.so.12");
const Frame kLinear =
    python("forward", "/env/lib/python3.12/site-packages/torch/nn/linear.py", 125);
const Frame kTrainStep = python("train_step", "/home/ada/train.py", 88);

class Stacks : public Scene {
 protected:
  // Innermost first.
  int64_t stack(std::initializer_list<Frame> frames, int64_t forward = kNull) {
    StackTable& table = tables_.try_emplace(lane_.process, lane_.process).first->second;
    std::vector<int64_t> numbers;
    for (const Frame& frame : frames) numbers.push_back(table.frame(builder_, frame));
    return table.stack(builder_, numbers, forward);
  }
  // A kernel that starts at each next multiple of 1,000 ns.
  void launch(int64_t its_stack, int64_t duration, const std::string& name = "gemm") {
    stack_ = its_stack;
    now_ += 1000;
    kernel(name, {now_, now_ + duration}, {now_ - 20, now_ - 10});
  }
  void sample(int64_t time, int64_t its_stack, const std::string& state = "running") {
    builder_.add_cpu_sample(kOrigin + time, {lane_.process, thread_},
                            {its_stack, named(state), kMs});
  }

 private:
  std::map<int64_t, StackTable> tables_;
  int64_t now_ = 0;
};

TEST_F(Stacks, AreStoredOnceAndReadAsFrames) {
  launch(kNull, 10);
  launch(stack({kLaunch, kTrainStep}), 10);
  launch(stack({kLaunch, kTrainStep}), 10);
  launch(stack({python("bad \xff"), kTrainStep}, 0), 10);
  store();
  EXPECT_THAT(rows("SELECT stack FROM api_calls ORDER BY start_ns"),
              ElementsAre("NULL", "0", "0", "1"));
  EXPECT_THAT(rows("SELECT stack, forward_stack FROM stacks ORDER BY 1"),
              ElementsAre("0|NULL", "1|0"));
  EXPECT_THAT(
      rows("SELECT * EXCLUDE (session, process) FROM frames ORDER BY stack, depth"),
      ElementsAre("0|0|native|cudaLaunchKernel|NULL|NULL|/usr/local/cuda/lib64/libcudart.so.12",
                  "0|1|python|train_step|/home/ada/train.py|88|NULL",
                  "1|0|python|bad \uFFFD|NULL|NULL|NULL",
                  "1|1|python|train_step|/home/ada/train.py|88|NULL"));
  EXPECT_THAT(rows("SELECT count(*) FROM stored.symbols"), ElementsAre("3"));
}

TEST_F(Stacks, CallSitesAreTheUsersInnermostFrames) {
  const Frame main = python("<module>", "/home/ada/train.py", 120);
  launch(stack({kLaunch, native("at::native::addmm(at::Tensor const&)", "/env/libtorch_cuda.so"),
                native("", "/env/bin/python3.12"), kLinear,
                python("__enter__", "/usr/lib/python3.12/contextlib.py", 137), kTrainStep, main}),
         500);
  // As PyTorch's traces write them.
  launch(stack({python("<built-in function linear>"), python("forward", "torch/nn/linear.py", 125),
                python("run", "threading.py", 9), kTrainStep}),
         400);
  launch(stack({kLinear, python("attend", "/env/lib/python3.12/site-packages/vllm/layer.py", 7),
                main}),
         300);
  launch(stack({native("run", "/opt/libops.so", "/src/ops.cc", 9),
                python("step", "/home/ada/torch/model.py", 3), main}),
         200);
  launch(
      stack({native("cudaLaunchKernel", "/app"), native("__device_stub__Z5saxpyPf(float*)", "/app"),
             native("saxpy", "/app", "/src/app.cu", 4),
             native("solve(int)", "/app", "/src/app.cu", 31),
             native("__libc_start_main", "/lib/libc.so.6")}),
      100, "saxpy");
  launch(stack({kLaunch, native("", "/opt/libsolver.so"), native("", "/lib/libc.so.6")}), 50);
  launch(stack({kLaunch, kLinear}), 40);
  launch(kNull, 20);
  launch(99, 10);  // its batch was lost
  EXPECT_THAT(section("call_sites", "gpu_ns launches place"),
              ElementsAre("900|2|train.py:88 in train_step", "300|1|vllm/layer.py:7 in attend",
                          "200|1|model.py:3 in step", "100|1|app.cu:31 in solve",
                          "50|1|unnamed code in libsolver.so",
                          "40|1|torch/nn/linear.py:125 in forward (not your code)",
                          "30|2|unknown: no stack was recorded"));
  EXPECT_THAT(section("call_sites", "file line function", "kernel: 'saxpy'"),
              ElementsAre("/src/app.cu|31|solve(int)"));
}

TEST_F(Stacks, NsysFramesThatAreNotTheUsers) {
  launch(
      stack({native("cudart::cudaApiLaunchKernel(void const*)", "/app"), native("k(int*)", "/app"),
             native("MPI_Wait", "/opt/libmpi.so.12"), native("main", "/app")}),
      20, "k(int *)");
  launch(stack({native("", "/usr/lib/libcuda.so.1"), native("[Max depth]", "")}), 10);
  EXPECT_THAT(section("call_sites", "place"),
              ElementsAre("main in app", "unnamed code in libcuda.so.1 (not your code)"));
}

TEST_F(Stacks, ABackwardKernelGoesToItsForwardLine) {
  const int64_t forward = stack({kLinear, kTrainStep});
  launch(forward, 100);
  launch(stack({kLaunch}, forward), 200);
  launch(stack({}, forward), 30);
  launch(
      stack({kLaunch, native("torch::autograd::AccumulateGrad::apply(int)", "/libtorch_cpu.so")}),
      5);
  EXPECT_THAT(
      section("call_sites", "place"),
      Contains("torch::autograd::AccumulateGrad::apply in libtorch_cpu.so (not your code)"));
  EXPECT_THAT(section("call_sites", "gpu_ns backward_ns line is_own"),
              ElementsAre("330|230|88|true", "5|NULL|NULL|false"));
  EXPECT_THAT(
      section("gpu_stacks", "frames"),
      Contains(
          AllOf(StartsWith(R"([["train_step","/home/ada/train.py",88,null,"python"],["forward",)"),
                EndsWith(R"(125,null,"python"],["backward",null,null,null,null]])"))));
}

TEST_F(Stacks, EqualStacksOfTwoRanksAreOneRow) {
  become_rank(0);
  launch(stack({kTrainStep}), 100);
  launch(kNull, 7);
  become_rank(1);
  launch(stack({python("say \"hi\"")}), 1);
  launch(stack({kTrainStep}), 50);
  EXPECT_THAT(section("gpu_stacks", "gpu_ns launches frames"),
              ElementsAre(R"(150|2|[["train_step","/home/ada/train.py",88,null,"python"]])",
                          "7|1|NULL", R"(1|1|[["say \"hi\"",null,null,null,"python"]])"));
  EXPECT_THAT(section("call_sites", "gpu_ns", "ranks { first: 1 last: 1 }"),
              ElementsAre("50", "1"));
}

TEST_F(Stacks, SectionsAreEmptyWithoutThem) {
  launch(kNull, 100);
  for (const char* name : {"call_sites", "cpu"}) EXPECT_THAT(section(name, "place"), IsEmpty());
  for (const char* name : {"gpu_stacks", "cpu_stacks"})
    EXPECT_THAT(section(name, "frames"), IsEmpty());
}

TEST_F(Stacks, AFindingNamesTheLineThatBlocked) {
  const int64_t item = stack(
      {native("torch::autograd::THPVariable_item(_object*, _object*)", "/env/libtorch_python.so"),
       native("method_vectorcall", "/env/bin/python3.12"), kTrainStep});
  const int64_t other = stack({python("log", "/home/ada/train.py", 99)});
  for (int64_t step = 0; step <= 40; ++step) {
    const int64_t start = step * kMs;
    stack_ = other;
    kernel("gemm", {start + 20'000, start + 600'000}, {start, start + 10'000});
    stack_ = item;
    call("cudaStreamSynchronize", {start + 100'000, start + 600'000});
    stack_ = other;
    call("cudaStreamSynchronize", {start + 700'000, start + 701'000});
  }
  EXPECT_THAT(
      section("advice", "rule file line evidence"),
      Contains(AllOf(
          StartsWith("cuda_api_sync|/home/ada/train.py|88|The host waited for the GPU 80 times"),
          EndsWith(". item() at train.py:88 in train_step blocked 40 times, for 20 ms."))));
}

class LateHost : public Stacks {
 protected:
  // The GPU is idle from 10 ms to 50 ms.
  LateHost() {
    stack_ = stack({kLaunch, kTrainStep});
    kernel("first", {kMs, 10 * kMs}, {0, 1000});
    kernel("second", {50 * kMs, 60 * kMs}, {50 * kMs - 2000, 50 * kMs - 1000});
  }
};

TEST_F(LateHost, WithoutSamplesAGapNamesTheNextLaunch) {
  EXPECT_THAT(section("advice", "rule evidence"),
              ElementsAre(AllOf(
                  StartsWith("gpu_gaps|"),
                  HasSubstr("1 gap (40 ms) ended with a launch from train.py:88 in train_step"))));
  EXPECT_THAT(section("idle", "cause host_was_at"), Contains("host_late|NULL"));
}

TEST_F(LateHost, SamplesSayWhatItDid) {
  const int64_t loading = stack({native("read", "/lib/libc.so.6"),
                                 python("__getitem__", "/home/ada/data.py", 12), kTrainStep});
  for (const int64_t at : {0, 5, 20, 25, 30, 55, 70}) sample(at * kMs, loading, "blocked");
  sample(45 * kMs, stack_);
  range("load", {19 * kMs, 26 * kMs});
  thread_ = 43;
  sample(21 * kMs, kNull);
  EXPECT_THAT(section("cpu", "samples idle_samples state innermost place"),
              ElementsAre("7|3|blocked|read|data.py:12 in __getitem__",
                          "1|1|running|cudaLaunchKernel|train.py:88 in train_step",
                          "1|1|running|NULL|unknown: no stack was recorded"));
  EXPECT_THAT(section("cpu", "samples line", "range: 'load'"), ElementsAre("2|12"));
  EXPECT_THAT(section("cpu_stacks", "samples cpu_ns state", "from_ns: 50000000"),
              ElementsAre("2|2000000|blocked"));
  EXPECT_THAT(section("idle", "cause host_was_at samples"),
              Contains("host_late|data.py:12 in __getitem__ (75%)|4"));
  EXPECT_THAT(section("advice", "evidence"),
              ElementsAre(EndsWith(
                  "In those gaps the host was at data.py:12 in __getitem__ in 3 of 4 samples.")));
}

TEST_F(Stacks, AFailedCallHasItsErrorsName) {
  int64_t time = 0;
  for (const auto& [name, result] : {std::pair("cudaLaunchKernel", 9),
                                     {"cuLaunchKernel", 1},
                                     {"cudaMalloc", 999},
                                     {"cudaMalloc", 0},
                                     {"cudaMalloc", 54321},
                                     {"hipMalloc", 2}})
    builder_.add_api_call({kOrigin + ++time, 1}, {1, 42}, named(name), kNull, result);
  store();
  EXPECT_THAT(rows("SELECT error FROM api_calls ORDER BY start_ns"),
              ElementsAre("cudaErrorInvalidConfiguration", "CUDA_ERROR_INVALID_VALUE",
                          "cudaErrorUnknown", "NULL", "NULL", "NULL"));
}

}  // namespace
}  // namespace kernwire::server
