// Every note. Code makes one from its declaration, as in `notes::kAgentDied.make(message)`. After a
// change, `scripts/build schema-files` brings the manual up to date.
#pragma once

#include <deque>
#include <string>

#include "common/schema/note.h"

namespace kernwire::notes {

using schema::NoteKind;
using schema::When;
using enum schema::Severity;
using enum schema::When;
using schema::Topic;

// For this file alone. It adds the note to all().
const NoteKind& declare(NoteKind kind);
// In the order of this file.
const std::deque<NoteKind>& all();

bool is_error(const v1::Note& note);
// `diff`, `run --strict` and the overview all go by this.
bool makes_incomplete(const v1::Note& note);
// The same, as a condition on a row of the table `notes`.
std::string makes_incomplete_sql();
bool says_not_started(const v1::Note& note);
bool explains_legacy_log(const v1::Note& note);

// The program did not start.

inline const NoteKind& kProgramNotFound = declare({
    .code = "program_not_found",
    .severities = {kError},
    .topic = Topic::kNotStarted,
    .not_started = kAlways,
    .cause = "The program is missing, is not executable, was built for another machine, or lacks "
             "its interpreter",
    .fix =
        "The note says which. A remote program starts in its user's home, so you may need `--cwd`",
});

inline const NoteKind& kMissingLibrary = declare({
    .code = "missing_library",
    .severities = {kError},
    .topic = Topic::kNotStarted,
    .cause = "The loader can't find the named library",
    .fix = "Install it, or `--env LD_LIBRARY_PATH=…`",
});

inline const NoteKind& kLaunchRefused = declare({
    .code = "launch_refused",
    .severities = {kError},
    .topic = Topic::kNotStarted,
    .not_started = kAlways,
    .cause = "The agent does not [allow](security.md#agents) that user, program or option, or is "
             "too old to know an option",
    .fix = "The note says what it allows, or what to upgrade",
});

inline const NoteKind& kCountersUnsupported = declare({
    .code = "counters_unsupported",
    .severities = {kError},
    .topic = Topic::kNotStarted,
    .not_started = kOfTheRun,
    .cause = "`--counters` has a name that the GPU lacks, or `--kernel` is not a regular "
             "expression. If the note is about one process, the program ran, but its GPU or CUPTI "
             "gave no such counters",
    .fix = "Take the nearest match, or search with `kernwire counters`. For a note about one "
           "process, see [the causes](counters.md#when-there-are-no-counters)",
});

inline const NoteKind& kStartFailed = declare({
    .code = "start_failed",
    .severities = {kError},
    .topic = Topic::kNotStarted,
    .not_started = kAlways,
    .cause = "The agent can't enter the `--cwd` folder or switch to the program's user, or a "
             "[limit](#tight-limits) allows no more processes",
    .fix = "Correct the folder, the user or the limit",
});

// There are no kernels.

inline const NoteKind& kNoDriver = declare({
    .code = "no_driver",
    .severities = {kError, kInfo},
    .topic = Topic::kNoKernels,
    .cause = "`libcuda.so.1` is missing or does not start",
    .fix = "Install the driver; start containers with `--gpus all` or `--nv`",
});

inline const NoteKind& kNoGpu = declare({
    .code = "no_gpu",
    .severities = {kError, kInfo},
    .topic = Topic::kNoKernels,
    .cause = "CUDA sees no device",
    .fix = "Check `CUDA_VISIBLE_DEVICES`, and that the job was given a GPU",
});

inline const NoteKind& kCuptiMissing = declare({
    .code = "cupti_missing",
    .severities = {kError},
    .topic = Topic::kNoKernels,
    .cause = "No libcupti in the folders that the note lists",
    .fix = "Install the toolkit's CUPTI, or name one with `--cupti`",
});

inline const NoteKind& kCuptiMismatch = declare({
    .code = "cupti_mismatch",
    .severities = {kError, kWarning},
    .topic = Topic::kNoKernels,
    .cause = "The libcupti is too new for the driver, too old for the GPU, or a release with a "
             "known fault",
    .fix = "Use the one that matches the program's CUDA",
});

inline const NoteKind& kCountersDenied = declare({
    .code = "counters_denied",
    .severities = {kError},
    .topic = Topic::kNoKernels,
    .cause = "The driver lets only administrators profile, or another tool, such as DCGM, holds "
             "the lock that `--counters` needs",
    .fix = "[By cause](counters.md#when-there-are-no-counters)",
});

inline const NoteKind& kCountersSkipped = declare({
    .code = "counters_skipped",
    .severities = {kError, kWarning, kInfo},
    .topic = Topic::kNoKernels,
    .explains_legacy_log = true,
    .cause = "`--counters` left some launches out. It is an error if no launch was left to measure",
    .fix = "[By cause](counters.md#when-there-are-no-counters)",
});

inline const NoteKind& kOtherProfiler = declare({
    .code = "other_profiler",
    .severities = {kError, kWarning},
    .topic = Topic::kNoKernels,
    .cause =
        "Another tool holds CUPTI or took it over in mid-run, or a second `kernwire run` inside "
        "this one took the records. If the note is only a warning, the other profiler was refused: "
        "the session is whole, and [its own trace](pytorch.md#torchprofiler) has no GPU work",
    .fix = "Run without Nsight, cuda-gdb, compute-sanitizer or torch.profiler, and with one "
           "`kernwire run`",
});

inline const NoteKind& kCudaUnused = declare({
    .code = "cuda_unused",
    .severities = {kWarning, kInfo},
    .topic = Topic::kNoKernels,
    .cause = "No process initialised CUDA",
    .fix = "Check that the program is built for the GPU, and read its output",
});

// Of a process, it says that launches have no records. Of the run, that there was nothing to
// record.
inline const NoteKind& kNoKernels = declare({
    .code = "no_kernels",
    .severities = {kError, kWarning},
    .topic = Topic::kNoKernels,
    .incomplete = kOfAProcess,
    .cause = "The program launched nothing, every launch failed, every launch fell outside the "
             "recorded windows, or CUPTI gave no record for them",
    .fix = "The note says which",
});

inline const NoteKind& kProbeNotLoaded = declare({
    .code = "probe_not_loaded",
    .severities = {kError},
    .topic = Topic::kNoKernels,
    .cause = "`sudo`, a setuid program, a cleared environment or `docker run` came between "
             "Kernwire and the program",
    .fix = "Put `kernwire run` after that wrapper",
});

inline const NoteKind& kRemoteLauncher = declare({
    .code = "remote_launcher",
    .severities = {kError, kWarning},
    .topic = Topic::kNoKernels,
    .cause = "`srun`, `mpirun` or `ssh` started the tasks elsewhere",
    .fix = "Wrap the task: `srun kernwire run -- ./app`",
});

inline const NoteKind& kRangeNeverEntered = declare({
    .code = "range_never_entered",
    .severities = {kError},
    .topic = Topic::kNoKernels,
    .cause = "The `--capture-range` never began",
    .fix = "Choose among the ranges that the note lists",
});

// Some data is missing.

inline const NoteKind& kRecordsDropped = declare({
    .code = "records_dropped",
    .severities = {kWarning},
    .topic = Topic::kMissingData,
    .incomplete = kAlways,
    .cause = "A buffer or the spool was full. The [`losses`](sql-tables.md#losses) table has the "
             "counts",
    .fix = "Raise `--buffer-size`, or record less",
});

inline const NoteKind& kInvalidTimes = declare({
    .code = "invalid_times",
    .severities = {kWarning},
    .topic = Topic::kMissingData,
    .cause = "Some records had impossible times. They are counted, but left out of statistics",
    .fix = "Leave CUPTI some free GPU memory",
});

inline const NoteKind& kCuptiFailed = declare({
    .code = "cupti_failed",
    .severities = {kError},
    .topic = Topic::kMissingData,
    .incomplete = kAlways,
    .cause = "A CUPTI call failed, or CUPTI shut itself down",
    .fix = "Try another with `--cupti`",
});

inline const NoteKind& kProcessRefused = declare({
    .code = "process_refused",
    .severities = {kError},
    .topic = Topic::kMissingData,
    .incomplete = kAlways,
    .cause = "A process had no descriptor, thread or address space to spare for the probe. Or the "
             "agent had no memory or descriptor for one more process, was already recording 4,096, "
             "or did not answer the process for 15 s",
    .fix = "Raise the `ulimit` that the note names, lower `--buffer-size`, or give the job a "
           "spare core",
});

inline const NoteKind& kCountersCombined = declare({
    .code = "counters_combined",
    .severities = {kInfo},
    .topic = Topic::kMissingData,
    .explains_legacy_log = true,
    .cause = "The program has pinned, managed or shared memory, or a second GPU, so a kernel's "
             "counters come from [several launches](counters.md#lists-of-several-passes)",
    .fix = "None is needed",
});

inline const NoteKind& kCountersIncomplete = declare({
    .code = "counters_incomplete",
    .severities = {kError, kWarning},
    .topic = Topic::kMissingData,
    .explains_legacy_log = true,
    .cause = "Kernels could not be replayed, as in `counters_combined`. Some counters are missing, "
             "because too few launches ran or because they need a replay",
    .fix = "Run more steps, or ask for fewer counters",
});

inline const NoteKind& kCountersUnfinished = declare({
    .code = "counters_unfinished",
    .severities = {kWarning},
    .topic = Topic::kMissingData,
    .cause = "The program ended or hung while a kernel was being replayed",
    .fix = "Leave that kernel out with `--kernel`",
});

inline const NoteKind& kPytorchUnlabelled = declare({
    .code = "pytorch_unlabelled",
    .severities = {kWarning},
    .topic = Topic::kMissingData,
    .cause = "[`--pytorch`](pytorch.md#how-it-works) labelled nothing, or gave up",
    .fix = "The note says why",
});

inline const NoteKind& kStacksPartial = declare({
    .code = "stacks_partial",
    .severities = {kWarning},
    .topic = Topic::kMissingData,
    .cause = "Under [`--stacks`](recording-stacks.md#limits), some calls have no stack, some "
             "frames have no "
             "name, or the Python is one whose frames Kernwire can't read",
    .fix = "The note says which",
});

inline const NoteKind& kNoGpuHealth = declare({
    .code = "no_gpu_health",
    .severities = {kInfo},
    .topic = Topic::kMissingData,
    .cause = "NVML is missing, crashed, hung or has nothing for the GPU, so [power, clocks and "
             "temperature](gpu-health.md) are missing",
    .fix = "See that `nvidia-smi` works. In a container, add `utility` to "
           "`NVIDIA_DRIVER_CAPABILITIES`",
});

inline const NoteKind& kLegacyLogOff = declare({
    .code = "legacy_log_off",
    .severities = {kWarning},
    .topic = Topic::kMissingData,
    .cause = "`CUDA_PROFILE=1` was set inside the run, which is too late for a [legacy "
             "log](legacy.md)",
    .fix = "Set it for `kernwire run`",
});

inline const NoteKind& kLegacySettingLate = declare({
    .code = "legacy_setting_late",
    .severities = {kWarning},
    .topic = Topic::kMissingData,
    .explains_legacy_log = true,
    .cause = "`CUDA_PROFILE_LOG`, `CUDA_PROFILE_CSV` or `CUDA_PROFILE_CONFIG` was set inside the "
             "run, which is too late. The log follows the variables that the run began with",
    .fix = "Set it for `kernwire run`. `%p` in the path gives each process a log",
});

inline const NoteKind& kLeftRunning = declare({
    .code = "left_running",
    .severities = {kInfo},
    .topic = Topic::kMissingData,
    .cause = "The run ended with processes still running",
    .fix = "Make the program wait for them",
});

inline const NoteKind& kUploadIncomplete = declare({
    .code = "upload_incomplete",
    .severities = {kWarning},
    .topic = Topic::kMissingData,
    .incomplete = kAlways,
    .cause = "The collector could not be reached, refused the token, [needs an "
             "upgrade](operations.md#stopping-and-upgrading), or [could not "
             "store](commands.md#several-collectors) the records",
    .fix = "Run the `kernwire import` line in the note",
});

inline const NoteKind& kInstructionRefused = declare({
    .code = "instruction_refused",
    .severities = {kWarning},
    .topic = Topic::kMissingData,
    .cause = "A `start`, `pause` or `cancel` had an option that the run's agent is too old to "
             "know, so nothing was done",
    .fix = "Repeat it without that option",
});

inline const NoteKind& kOutputLost = declare({
    .code = "output_lost",
    .severities = {kWarning},
    .topic = Topic::kMissingData,
    .cause = "The spool's disk was full while the program wrote over 8 MiB of output, or was still "
             "full 1.5 s after the program ended",
    .fix = "Make room there",
});

inline const NoteKind& kKernelsOnly = declare({
    .code = "kernels_only",
    .severities = {kInfo},
    .topic = Topic::kMissingData,
    .cause = "`--trace kernels` left out copies and API calls, so the time of copies reads as idle",
    .fix = "Run without it",
});

inline const NoteKind& kRanksSkipped = declare({
    .code = "ranks_skipped",
    .severities = {kInfo},
    .topic = Topic::kMissingData,
    .cause = "`--ranks` left some ranks out",
});

inline const NoteKind& kTasksMissing = declare({
    .code = "tasks_missing",
    .severities = {kWarning},
    .topic = Topic::kMissingData,
    .incomplete = kAlways,
    .cause = "Some of a job's tasks ran without `kernwire run`, or left recordings",
    .fix = "Import the recordings",
});

inline const NoteKind& kClocksUnaligned = declare({
    .code = "clocks_unaligned",
    .severities = {kWarning},
    .topic = Topic::kMissingData,
    .cause = "No collector [measured](clusters.md#clocks) a host's clock, or imported files' "
             "clocks are over a year apart. Only times across hosts are in doubt",
    .fix = "Run the job with a shared collector",
});

inline const NoteKind& kClockStepped = declare({
    .code = "clock_stepped",
    .severities = {kInfo},
    .topic = Topic::kMissingData,
    .cause = "The system's clock was set during the run. Durations are right, but later times "
             "differ from those in your logs",
    .fix = "None is needed",
});

inline const NoteKind& kRecordsExpired = declare({
    .code = "records_expired",
    .severities = {kWarning},
    .topic = Topic::kMissingData,
    .incomplete = kAlways,
    .cause = "[Retention](operations.md#retention-and-quotas) deleted the start of a long session",
    .fix = "Raise `--keep-for` or `--keep-size`",
});

inline const NoteKind& kStoreDamaged = declare({
    .code = "store_damaged",
    .severities = {kError},
    .topic = Topic::kMissingData,
    .incomplete = kAlways,
    .cause = "The collector's disk lost or changed a file",
    .fix = "Restore the file that the note names",
});

inline const NoteKind& kAmbiguousNumbers = declare({
    .code = "ambiguous_numbers",
    .severities = {kWarning},
    .topic = Topic::kMissingData,
    .cause = "An [edited log](import.md#text-logs-that-were-edited) has numbers such as `1,250`, "
             "and nothing in it shows whether the comma marks thousands or decimals",
    .fix = "Save it with decimal points, and no marks between thousands",
});

inline const NoteKind& kOperatorsAsKernels = declare({
    .code = "operators_as_kernels",
    .severities = {kInfo},
    .topic = Topic::kMissingData,
    .cause = "A trace of the old autograd profiler has [operators' GPU "
             "times](import.md#pytorch-kineto-traces) in place of kernels",
    .fix = "Record with `torch.profiler`",
});

inline const NoteKind& kFilesSkipped = declare({
    .code = "files_skipped",
    .severities = {kWarning},
    .topic = Topic::kMissingData,
    .incomplete = kAlways,
    .cause = "An [imported folder](import.md#several-files) had empty files",
    .fix = "Copy it again, or name just the files that you want",
});

inline const NoteKind& kDuplicateRank = declare({
    .code = "duplicate_rank",
    .severities = {kWarning},
    .topic = Topic::kMissingData,
    .cause = "An [imported folder](import.md#several-files) has one rank twice. Or torchrun "
             "restarted its workers inside the run, so totals cover every attempt",
    .fix = "Name just the files that you want, or [run each "
           "worker](clusters.md#under-a-launcher) under `kernwire run`",
});

inline const NoteKind& kKernelsMissing = declare({
    .code = "kernels_missing",
    .severities = {kWarning},
    .topic = Topic::kMissingData,
    .incomplete = kAlways,
    .cause = "An imported file has launches in mid-run with no kernel record, so that work reads "
             "as [idle time of unknown cause](reports.md#idle)",
    .fix = "Record it again, over fewer steps",
});

inline const NoteKind& kGraphsNotTraced = declare({
    .code = "graphs_not_traced",
    .severities = {kWarning},
    .topic = Topic::kMissingData,
    .incomplete = kAlways,
    .cause = "nsys recorded CUDA graphs without the work inside them",
    .fix = "Record with nsys's `--cuda-graph-trace=node`",
});

inline const NoteKind& kTruncatedFile = declare({
    .code = "truncated_file",
    .severities = {kWarning},
    .topic = Topic::kMissingData,
    .incomplete = kAlways,
    .cause =
        "An [imported file](import.md#bad-files) was cut short. Its complete records were kept",
    .fix = "Copy it again, or let its writer finish",
});

inline const NoteKind& kAgentDied = declare({
    .code = "agent_died",
    .severities = {kError},
    .topic = Topic::kMissingData,
    .incomplete = kAlways,
    .cause = "The run's agent failed or was killed. The program ran on, unrecorded and with no "
             "`--timeout`",
    .fix = "The note has the agent's own words, if it left any. Otherwise look for the OOM "
           "killer in `dmesg`",
});

// The other notes of a session.

inline const NoteKind& kLaunchesFailed = declare({
    .code = "launches_failed",
    .severities = {kError},
    .topic = Topic::kOther,
    .cause = "CUDA [refused some launches](#launches-failed)",
});

inline const NoteKind& kOutOfMemory = declare({
    .code = "out_of_memory",
    .severities = {kWarning},
    .topic = Topic::kOther,
    .cause = "A [request for memory failed](#memory-ran-out)",
});

inline const NoteKind& kTimeout = declare({
    .code = "timeout",
    .severities = {kWarning},
    .topic = Topic::kOther,
    .cause = "The run reached its `--timeout`, and [was ended](#the-program-hung-or-was-killed)",
});

inline const NoteKind& kCancelled = declare({
    .code = "cancelled",
    .severities = {kWarning},
    .topic = Topic::kOther,
    .cause = "`kernwire cancel` or a signal ended the run",
});

inline const NoteKind& kKilled = declare({
    .code = "killed",
    .severities = {kWarning},
    .topic = Topic::kOther,
    .explains_legacy_log = true,
    .cause = "A process ended by a signal, or without running its exit handlers",
});

inline const NoteKind& kUnfinishedWork = declare({
    .code = "unfinished_work",
    .severities = {kWarning, kInfo},
    .topic = Topic::kOther,
    .cause = "A process had open ranges or unfinished GPU work when recording ended",
});

inline const NoteKind& kCounterRun = declare({
    .code = "counter_run",
    .severities = {kInfo},
    .topic = Topic::kOther,
    .cause = "The run measured counters, so it has [no true "
             "timeline](counters.md#no-true-timeline)",
});

inline const NoteKind& kCountersApproximate = declare({
    .code = "counters_approximate",
    .severities = {kInfo},
    .topic = Topic::kOther,
    .cause = "Some legacy counters are only approximate on today's GPUs",
});

inline const NoteKind& kCountersNotImported = declare({
    .code = "counters_not_imported",
    .severities = {kInfo},
    .topic = Topic::kOther,
    .cause = "An nvprof file's events and metrics have only numbers for names, and were left out",
});

inline const NoteKind& kProcessesMerged = declare({
    .code = "processes_merged",
    .severities = {kWarning},
    .topic = Topic::kOther,
    .cause = "An imported trace holds several processes, and does not say which process each "
             "kernel belongs to",
});

inline const NoteKind& kEventsSkipped = declare({
    .code = "events_skipped",
    .severities = {kInfo},
    .topic = Topic::kOther,
    .cause = "An imported trace has events of a phase that Kernwire does not read",
});

inline const NoteKind& kLinesSkipped = declare({
    .code = "lines_skipped",
    .severities = {kInfo},
    .topic = Topic::kOther,
    .cause = "An imported log has other lines among its rows",
});

inline const NoteKind& kNamesCut = declare({
    .code = "names_cut",
    .severities = {kInfo},
    .topic = Topic::kOther,
    .cause = "An imported file has names that were too long to keep whole",
});

inline const NoteKind& kNoStartTimes = declare({
    .code = "no_start_times",
    .severities = {kInfo},
    .topic = Topic::kOther,
    .cause = "An imported log has durations but no start times, so it has no timeline",
});

inline const NoteKind& kMediansEstimated = declare({
    .code = "medians_estimated",
    .severities = {kInfo},
    .topic = Topic::kOther,
    .cause = "The session is [large](reports.md#large-sessions), so medians come from histograms",
    .fix = "For an exact median, use `kernwire query`",
});

// The notes of a comparison, which the SQL of `diff` makes.

inline const NoteKind& kDiffNoKernels = declare({
    .code = "no_kernels",
    .severities = {kError},
    .topic = Topic::kComparison,
    .cause = "One of the two sessions has no timed kernel",
});

inline const NoteKind& kDiffNotFinished = declare({
    .code = "not_finished",
    .severities = {kError},
    .topic = Topic::kComparison,
    .cause = "One of the two sessions is running or was interrupted",
});

inline const NoteKind& kDiffDifferentEndings = declare({
    .code = "different_endings",
    .severities = {kError},
    .topic = Topic::kComparison,
    .cause = "The exit statuses differ, or only one of the two runs was cancelled",
});

inline const NoteKind& kDiffLaunchesFailed = declare({
    .code = "launches_failed",
    .severities = {kError},
    .topic = Topic::kComparison,
    .cause = "Launches failed in one of the two sessions, so some of its kernels never ran",
});

inline const NoteKind& kDiffRecordsMissing = declare({
    .code = "records_missing",
    .severities = {kError},
    .topic = Topic::kComparison,
    .cause = "One of the two sessions is [incomplete](troubleshooting.md#incomplete-sessions), its "
             "last steps have no kernels, or over 1% of its kernels have no times",
});

inline const NoteKind& kDiffKernelGone = declare({
    .code = "kernel_gone",
    .severities = {kError, kWarning},
    .topic = Topic::kComparison,
    .cause = "A kernel that had 2% of the base's kernel time is missing from the new run, and "
             "nothing replaced it: new kernels took over less than 5% of its time, and existing "
             "ones less than 25%. Without `--fail-over` this is only a warning",
});

inline const NoteKind& kDiffDifferentGpus = declare({
    .code = "different_gpus",
    .severities = {kError},
    .topic = Topic::kComparison,
    .cause = "The two runs used different numbers or models of GPUs",
});

inline const NoteKind& kDiffCounterRun = declare({
    .code = "counter_run",
    .severities = {kError, kWarning},
    .topic = Topic::kComparison,
    .cause = "One of the two runs [measured counters](counters.md#no-true-timeline). If both did, "
             "and there is no `--fail-over`, this is only a warning",
});

inline const NoteKind& kDiffDifferentPrograms = declare({
    .code = "different_programs",
    .severities = {kError},
    .topic = Topic::kComparison,
    .cause = "The kernels that the runs share take less than half of the kernel time in each run",
});

inline const NoteKind& kDiffMoreIdle = declare({
    .code = "more_idle",
    .severities = {kError, kWarning},
    .topic = Topic::kComparison,
    .cause = "There are no steps, and the new run's GPU was idle for longer. It is a warning if "
             "the extra idle time exceeds both 20% of the base's span and 10 ms, and an error if "
             "it exceeds both the whole span and 100 ms",
});

inline const NoteKind& kDiffDifferentLengths = declare({
    .code = "different_lengths",
    .severities = {kError, kWarning},
    .topic = Topic::kComparison,
    .cause =
        "There are no steps, and the numbers of calls differ. It is only a warning, unless work "
        "that the base lacks takes a larger share of the time than the `--fail-over` limit",
});

}  // namespace kernwire::notes
