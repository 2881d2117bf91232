// The libraries that end up in the user's process: which libcupti, and what the probe brings.

#include <fcntl.h>

#include <fstream>

#include "agent/host/cupti_finder.h"
#include "agent/host/inspector.h"
#include "common/text/text.h"
#include "tests/unit/support.h"

namespace kernwire::agent {
namespace {

class CuptiSearch : public testing::Test {
 protected:
  // The simulated driver, without the libcupti that lies beside it.
  CuptiSearch() {
    place("driver", "libcuda.so.1");
    place("driver", "libnvidia-ml.so.1");
  }

  // A copy, since links to one file would count as one candidate.
  std::string place(const fs::path& folder, const std::string& library) const {
    make_directories(folder_ / folder);
    fs::copy_file(installed_file("simulated_gpu/" + library), folder_ / folder / library);
    return folder_ / folder / library;
  }

  void write_script(const fs::path& path, const std::string& body) const {
    make_directories((folder_ / path).parent_path());
    std::ofstream(folder_ / path) << "#!/bin/sh\n" << body << "\n";
    fs::permissions(folder_ / path, fs::perms::owner_all);
  }

  // A virtual environment, whose Python says nothing.
  std::string place_python_wheel(const fs::path& root) const {
    write_script(root / "bin/python3", "");
    return place(root / "lib/python3.12/site-packages/nvidia/cu13/lib", "libcupti.so.13");
  }

  void set_folder(const char* variable, const char* folder) {
    environment_.set(variable, (folder_ / folder).native());
  }

  CuptiChoice choose(const fs::path& cudart = {}) const {
    Environment environment = environment_;
    environment.set("LD_LIBRARY_PATH",
                    (folder_ / "driver").string() + ":" + environment.get("LD_LIBRARY_PATH"));
    const Inspector inspector(installed_file("lib/kernwire/kernwire-helper"), environment, {});
    return CuptiFinder(inspector, false, folder_ / "host").choose(environment, cudart);
  }

  TemporaryFolder folder_;
  Environment environment_;
};

TEST_F(CuptiSearch, PrefersTheOneClosestToTheProgram) {
  // Each is preferred to all those before it.
  std::string best = place_python_wheel("torch");
  set_folder("PATH", "torch/bin");
  EXPECT_EQ(choose().path, best);

  best = place("host/usr/local/cuda-13.0/lib64", "libcupti.so.13");
  EXPECT_EQ(choose().path, best);

  set_folder("CUDA_HOME", "toolkit");
  best = place("toolkit/extras/CUPTI/lib64", "libcupti.so.13");
  EXPECT_EQ(choose().path, best);

  set_folder("VIRTUAL_ENV", "my [venv]*");
  best = place("my [venv]*/lib/python3.11/site-packages/nvidia/cuda_cupti/lib", "libcupti.so.12");
  EXPECT_EQ(choose().path, best);

  set_folder("LD_LIBRARY_PATH", "libraries");
  best = place("libraries", "libcupti.so.13");
  EXPECT_EQ(choose().path, best);

  make_directories(folder_ / "nvidia/cuda_runtime/lib");
  const fs::path cudart = folder_ / "nvidia/cuda_runtime/lib/libcudart.so.12";
  best = place("nvidia/cuda_cupti/lib", "libcupti.so.12");
  EXPECT_EQ(fs::path(choose(cudart).path).lexically_normal(), best);

  best = place("chosen", "libcupti.so.13");
  for (const char* wanted : {"chosen", "chosen/libcupti.so.13"}) {
    set_folder("KERNWIRE_CUPTI", wanted);
    EXPECT_EQ(choose(cudart).path, best);
  }
}

TEST_F(CuptiSearch, FollowsALinkToAPythonThroughItsVirtualEnvironment) {
  const std::string wheel = place_python_wheel("torch");
  write_script("system/bin/python3.12", "");
  fs::remove(folder_ / "torch/bin/python3");
  fs::create_symlink(folder_ / "system/bin/python3.12", folder_ / "torch/bin/python3");
  make_directories(folder_ / "local/bin");
  fs::create_symlink("../../torch/bin/python3", folder_ / "local/bin/python3");
  set_folder("PATH", "local/bin");
  EXPECT_EQ(choose().path, wheel);
}

TEST_F(CuptiSearch, AsksAWrappedPythonOnlyWhenThereIsNoOtherCupti) {
  const std::string wheel = place("packages/nvidia/cu13/lib", "libcupti.so.13");
  const std::string asked = folder_ / "asked";
  write_script("bin/python3", ": >" + asked + "; echo Hi; echo " + (folder_ / "packages").string());
  set_folder("PATH", "bin");
  const std::string toolkit = place("host/opt/cuda/lib64", "libcupti.so.13");
  EXPECT_EQ(choose().path, toolkit);
  EXPECT_FALSE(fs::exists(asked));
  fs::remove(toolkit);
  EXPECT_EQ(choose().path, wheel);
}

TEST_F(CuptiSearch, TakesTheNewestThatTheDriverSupports) {
  set_folder("LD_LIBRARY_PATH", "libraries");
  const std::string older = place("libraries", "libcupti.so.12");
  const std::string newer = place("libraries", "libcupti.so.13");
  EXPECT_EQ(choose().path, newer);
  environment_.set("SIMULATED_GPU_DRIVER_VERSION", "12040");
  const CuptiChoice choice = choose();
  EXPECT_EQ(choice.path, older);
  EXPECT_EQ(choice.version, 28);
  EXPECT_THAT(choice.rejected,
              ElementsAre(newer + ": it is for CUDA 13, and the driver supports only 12.4"));
}

TEST_F(CuptiSearch, NeverReplacesTheUsersChoiceAndSaysWhatIsWrongWithIt) {
  set_folder("LD_LIBRARY_PATH", "libraries");
  place("libraries", "libcupti.so.13");
  set_folder("KERNWIRE_CUPTI", "chosen");
  EXPECT_EQ(choose().path, "");
  EXPECT_THAT(choose().searched, ElementsAre(folder_ / "chosen"));

  const std::string chosen = place("chosen", "libcupti.so.13");
  for (const auto& [fault, reason] :
       {std::pair("crash-on-version", "crashed"), {"unsupported-gpu", "does not support the"}}) {
    environment_.set("SIMULATED_GPU_FAULTS", fault);
    const CuptiChoice choice = choose();
    EXPECT_EQ(choice.path, "");
    EXPECT_THAT(choice.rejected, ElementsAre(AllOf(HasSubstr(chosen), HasSubstr(reason))));
  }
}

#ifndef KERNWIRE_SANITIZED

// The last word of each line that the tool prints about the probe, of those that hold `marker`.
std::vector<std::string> probe_facts(std::vector<std::string> tool, const std::string& marker,
                                     const std::string& library = "probe") {
  const TemporaryFolder folder;
  const UniqueFd output = open_file(folder / "output", O_WRONLY | O_CREAT);
  tool.push_back(installed_file("lib/kernwire/libkernwire-" + library + ".so"));
  Environment environment = Environment::current();
  environment.set("LC_ALL", "C");
  EXPECT_EQ(wait_for_exit(spawn({tool, environment, {}, {-1, output.get(), -1}})), 0);
  std::vector<std::string> words;
  for (const std::string& line : split(*read_file(folder / "output"), '\n')) {
    if (line.find(marker) != std::string::npos) words.push_back(split(line, ' ').back());
  }
  return words;
}

TEST(ProbeLibrary, ExportsOnlyItsEntryPoints) {
  EXPECT_THAT(probe_facts({"nm", "--dynamic", "--defined-only"}, ""),
              ElementsAre("KernwireNvtxFunction", "KernwirePytorchAddRange", "KernwirePytorchFail",
                          "KernwirePytorchPop", "KernwirePytorchPush", "KernwirePytorchWithdraw",
                          "KernwireStartTracing"));
}

TEST(EntryLibrary, NeedsOnlyGlibcAndExportsOnlyItsEntryPoints) {
  EXPECT_THAT(probe_facts({"objdump", "--private-headers"}, "NEEDED", "entry"),
              testing::Each(testing::ContainsRegex("^lib(c|dl|pthread)\\.so")));
  EXPECT_THAT(
      probe_facts({"nm", "--dynamic", "--defined-only"}, "", "entry"),
      testing::Each(testing::ContainsRegex("^(InitializeInjection.*@@KERNWIRE|KERNWIRE|GLIBC_.*|"
                                           "(f?execvp?e?(at)?|(posix|pidfd)_spawnp?)(@.*)?)$")));
}

TEST(ProbeLibrary, NeedsOnlyGlibc) {
  const std::vector<std::string> needed = probe_facts({"objdump", "--private-headers"}, "NEEDED");
  EXPECT_THAT(needed, Contains("libc.so.6"));
  EXPECT_THAT(needed, testing::Each(testing::ContainsRegex("^(lib(c|m|dl|rt|pthread)\\.so|ld-)")));
}

#endif

}  // namespace
}  // namespace kernwire::agent
