#include <csignal>

#include "agent/diagnosis/process_notes.h"
#include "agent/diagnosis/run_notes.h"
#include "agent/diagnosis/start_notes.h"
#include "tests/unit/property.h"
#include "tests/unit/support.h"

namespace kernwire::agent {
namespace {

Yield healthy_process() {
  return {.process = 1,
          .pid = 77,
          .probe_loaded = true,
          .ended = true,
          .cuda_initialised = true,
          .has_context = true,
          .traced = true,
          .flushed_at_exit = true,
          .cupti_version = 130001,
          .cupti_path = "/lib/libcupti.so.13",
          .kernels = 10,
          .launches = 10,
          .window_opened = true,
          .recorded_throughout = true};
}

Yield process_without_kernels() {
  Yield yield = healthy_process();
  yield.kernels = yield.launches = 0;
  return yield;
}

// Matches the notes if there is just this one.
auto only(const std::string& severity_and_code, const std::string& text = "") {
  return ElementsAre(AllOf(testing::StartsWith(severity_and_code + ": "), HasSubstr(text)));
}

class Notes : public testing::Test {
 protected:
  // A script stands in for the helper that asks the driver.
  Notes() { write_file_atomically(helper_, "#!/bin/sh\nprintf '%s\\tdetail\\n' $DRIVER\n", 0700); }

  // On the processes and on the run, as "SEVERITY CODE: MESSAGE".
  std::vector<std::string> notes_on(const std::vector<Yield>& yields) const {
    const Inspector inspector(helper_, Environment({"DRIVER=" + driver_}), std::nullopt);
    RunEvidence evidence{run_, program_, {}, end_, inspector};
    std::vector<std::string> texts;
    const auto add = [&](const std::vector<v1::Note>& notes) {
      for (const v1::Note& note : notes) {
        texts.push_back(note.severity() + " " + note.code() + ": " + note.message());
      }
    };
    for (const Yield& yield : yields) {
      evidence.yields.push_back(&yield);
      add(diagnose_process(yield));
    }
    add(diagnose_run(evidence));
    return texts;
  }

  // The exit status, then the message.
  std::string failure_to_start(const std::string& name) const {
    const SpawnOptions program{.argv = {name}, .cwd = folder_.path()};
    try {
      return "it ran, with status " + std::to_string(wait_for_exit(spawn(program)));
    } catch (const Error& error) {
      const StartFailure failure = diagnose_start(error, program);
      return std::to_string(failure.exit_code) + " " + failure.note.message();
    }
  }

  TemporaryFolder folder_;
  const fs::path helper_ = folder_ / "helper";
  std::string driver_ = "usable";
  v1::RunSpec run_;
  SpawnOptions program_{.argv = {"./app"}, .cwd = folder_.path()};
  RunEnd end_{.exit_code = 0};
  Yield yield_ = healthy_process();
  const Yield no_cuda_{.process = 2, .pid = 76, .ended = true};
};

TEST_F(Notes, AHealthyRunHasNone) {
  EXPECT_THAT(notes_on({no_cuda_, yield_}), IsEmpty());
}

TEST_F(Notes, CuptisErrorsAreToldApart) {
  for (const auto& [result, code] : {std::pair(39, "error other_profiler"),
                                     {35, "error counters_denied"},
                                     {15, "error cupti_mismatch"},
                                     {7, "error cupti_failed"}}) {
    yield_ = process_without_kernels();
    yield_.cupti_failures = {{result, "cuptiSubscribe failed"}};
    EXPECT_THAT(notes_on({yield_}), only(code, "In pid 77, cuptiSubscribe failed"));
  }
}

TEST_F(Notes, AMissingCuptiIsNotAnUnfitOne) {
  yield_ = process_without_kernels();
  yield_.cupti_search = {.searched = {"/a", "/b"}};
  EXPECT_THAT(notes_on({yield_}), only("error cupti_missing", "in /a, /b."));
  yield_.cupti_search->rejected = {"/a/libcupti.so.13: too new"};
  EXPECT_THAT(notes_on({yield_}), only("error cupti_mismatch", "/a/libcupti.so.13: too new"));
}

TEST_F(Notes, LaunchesWithoutRecordsAreNoticedUnlessExplained) {
  yield_.kernels = 0;
  EXPECT_THAT(notes_on({yield_}), only("error no_kernels", "made 10 launches, but CUPTI 13.0.1"));
  yield_.kernels = 4;
  EXPECT_THAT(notes_on({yield_}), only("warning no_kernels", "gave 4 kernel records"));
  yield_.captures_graphs = true;
  EXPECT_THAT(notes_on({yield_}), IsEmpty());
}

TEST_F(Notes, ADeathSaysWhatIsLost) {
  yield_.flushed_at_exit = false;
  EXPECT_THAT(notes_on({yield_}), only("warning killed", "without running its exit handlers"));
  yield_.signal = SIGKILL;
  EXPECT_THAT(notes_on({yield_}), only("warning killed", "OOM killer"));
}

TEST_F(Notes, ARunWithoutCudaBlamesTheHostOnlyIfItIsAtFault) {
  EXPECT_THAT(notes_on({no_cuda_}), only("warning cuda_unused", "built for the GPU"));
  end_.exit_code = 2;
  EXPECT_THAT(notes_on({no_cuda_}), only("warning cuda_unused", "status 2"));
  for (const char* fault : {"no_driver", "no_gpu"}) {
    driver_ = fault;
    EXPECT_THAT(notes_on({no_cuda_}), only("error " + driver_, "detail"));
  }
}

TEST_F(Notes, AWrapperThatHidesTheProgramIsNamed) {
  program_.argv = {"srun", "./app"};
  EXPECT_THAT(notes_on({no_cuda_}), only("error remote_launcher", "srun … kernwire run"));
  EXPECT_THAT(notes_on({yield_}), only("warning remote_launcher", "Only this host's tasks"));
  make_directories(folder_ / "ssh");
  program_.argv = {"./app", folder_ / "ssh"};
  EXPECT_THAT(notes_on({no_cuda_}), testing::Not(Contains(testing::HasSubstr("uses ssh"))));
  write_file_atomically(folder_ / "job.sh", "# not ssh\nexec docker run image\n");
  program_.argv = {"bash", "job.sh"};
  EXPECT_THAT(notes_on({no_cuda_}), only("error probe_not_loaded", "uses docker"));
}

TEST_F(Notes, AMissedCaptureRangeListsTheRangesThatDidOccur) {
  run_.add_capture_nvtx("trian");
  yield_ = process_without_kernels();
  yield_.ranges_outside_capture.add("train");
  EXPECT_THAT(notes_on({yield_}), only("error range_never_entered", "include: train."));
}

TEST_F(Notes, IdleCudaIsExplained) {
  yield_ = process_without_kernels();
  EXPECT_THAT(notes_on({yield_}), only("warning no_kernels", "no kernel was launched"));
  for (int i = 0; i < 3; ++i) yield_.failed_launches.count_one({209, true});
  EXPECT_THAT(notes_on({yield_}),
              testing::UnorderedElementsAre(
                  HasSubstr("3 with cudaErrorNoKernelImageForDevice (kernel unknown)"),
                  HasSubstr("error no_kernels: Every launch failed")));
  yield_.failed_launches = {};
  yield_.window_opened = false;
  EXPECT_THAT(notes_on({yield_}), only("error no_kernels", "before --delay had passed"));
}

TEST_F(Notes, ARunWithNoKernelsAlwaysGetsACause) {
  const auto causes = Contains(testing::ContainsRegex(
      "^[a-z]+ (no_[a-z]+|cupti_[a-z]+|cuda_unused|other_profiler|counters_denied|"
      "range_never_entered|probe_not_loaded|remote_launcher|missing_library): "));
  EXPECT_TRUE(holds(400, [&] {
    const auto below = [](int end) { return *rc::gen::resize(100, rc::gen::inRange(0, end)); };
    std::vector<Yield> yields(1 + below(2), process_without_kernels());
    for (Yield& yield : yields) {
      for (bool* flag :
           {&yield.probe_loaded, &yield.left_running, &yield.cuda_initialised, &yield.has_context,
            &yield.traced, &yield.flushed_at_exit, &yield.captures_graphs, &yield.lost_records,
            &yield.window_opened, &yield.recorded_throughout, &yield.capture_entered}) {
        *flag = below(2) == 1;
      }
      for (int64_t* count : {&yield.launches, &yield.failed_launches.count, &yield.nvtx_events,
                             &yield.kernels_outside_windows}) {
        *count = below(2);
      }
      if (below(8) == 0) yield.cupti_failures = {{below(40), "it failed"}};
      if (below(8) == 0) yield.signal = SIGSEGV;
    }
    run_.set_capture_profiler_api(below(4) == 0);
    run_.set_paused(below(4) == 0);
    end_ = {std::array{0, 1, 127}.at(below(3)), below(4) == 0, below(4) == 0};
    driver_ = std::array{"usable", "no_driver", "no_gpu", "crash"}.at(below(4));
    RC_ASSERT(testing::Value(notes_on(yields), causes));
  }));
}

TEST_F(Notes, AProgramThatCannotStartGetsItsCauseAndStatus) {
  write_file_atomically(folder_ / "train.sh", "#!/bin/sh\r\n", 0700);
  write_file_atomically(folder_ / "old.py", "#!/absent/python2\n", 0700);
  write_file_atomically(folder_ / "plain", "", 0600);
  const auto says = [](const std::string& status, const std::string& text) {
    return AllOf(testing::StartsWith(status), HasSubstr(text));
  };
  EXPECT_THAT(failure_to_start("train.sh"), says("127", "write ./train.sh"));
  EXPECT_THAT(failure_to_start("./trian.sh"), says("127", "Did you mean 'train.sh'?"));
  EXPECT_THAT(failure_to_start("./train.sh"), says("126", "Windows line endings"));
  EXPECT_THAT(failure_to_start("./old.py"), says("126", "(/absent/python2)"));
  EXPECT_THAT(failure_to_start("./plain"), says("126", "chmod +x"));
  EXPECT_THAT(failure_to_start(folder_.path()), says("126", "it is a folder"));
}

}  // namespace
}  // namespace kernwire::agent
