"""GPU health: what the agent reads from NVML, where it shows, and that NVML can't harm a run."""

import os
import signal
from pathlib import Path

from harness import STEPS, FleetTest, KernwireTest, is_alive, needs_simulation, parent_of, wait_until


class Readings:
    def readings(self, metric="sm_clock_max_mhz"):
        return self.value(f"SELECT count(*) FROM samples WHERE metric = '{metric}'")

    def wait_for_readings(self, more):
        wanted = self.readings() + more
        wait_until(lambda: self.readings() >= wanted, "readings")

    def watch(self, *steps, readings=1, **how):
        """Runs the steps, and lets the program end once there are readings."""
        run = self.begin(STEPS, *steps, "wait:end", **how)
        wait_until(lambda: self.readings() >= readings, "readings")
        self.touch("end")
        self.finish(run)

    def latest(self):
        return dict(self.rows("SELECT metric, arg_max(value, time_ns) FROM samples GROUP BY metric"))


@needs_simulation
class HealthSamples(Readings, KernwireTest):
    def test_only_the_gpu_in_use_is_read_and_it_is_found_by_uuid(self):
        self.watch("work:1", variables={"SIMULATED_GPU_COUNT": 4, "CUDA_VISIBLE_DEVICES": "2,0"})
        self.assertEqual(self.rows("SELECT DISTINCT device, process FROM samples"), [(2, 1)])
        self.assertEqual(self.latest(), {
            "gpu_utilization_share": 0.5, "memory_utilization_share": 0.25,
            "memory_used_bytes": 2 << 30, "memory_total_bytes": 80 << 30,
            "power_watts": 302.5, "power_limit_watts": 700, "temperature_celsius": 42,
            "sm_clock_mhz": 1980, "sm_clock_max_mhz": 1980, "memory_clock_mhz": 2619,
            "throttled_by_power": 0, "throttled_by_heat": 0, "throttled_by_hardware": 0,
            "throttled_by_setting": 0, "other_processes": 0})
        self.assertEqual(self.notes(), {})

    def test_what_the_gpu_does_not_support_is_left_out(self):
        self.watch("work:1", variables={"SIMULATED_GPU_FAULTS": "few-readings,throttle=72"})
        latest = self.latest()
        self.assertFalse({"power_watts", "other_processes"} & set(latest))
        self.assertEqual([latest[metric] for metric in ("memory_used_bytes", "throttled_by_heat", "throttled_by_hardware")],
                         [3 << 30, 1, 0])

    def test_nothing_is_read_without_a_context_while_paused_or_when_switched_off(self):
        for step, how in (("driver", {}), ("work:1", {"options": ["--paused"]}),
                          ("work:1", {"variables": {"KERNWIRE_HEALTH": 0}})):
            self.profile(STEPS, step, "sleep:500", **how)
            self.assertEqual(self.latest(), {}, how)

    def test_throttling_is_in_top_and_the_advice(self):
        run = self.begin(STEPS, "spin:50", "sync", "wait:more", "spin:50", "sync",
                         variables={"SIMULATED_GPU_FAULTS": "throttle=4"})
        wait_until(lambda: "990 MHz" in self.kernwire("top").stdout, "a reading")
        self.assertRegex(self.kernwire("top").stdout, "50.0 +2.00 GiB +300 W +990 MHz +40 °C +power")
        self.assertEqual(self.json("top")["gpus"][0]["throttled_by_power"], 1)
        self.wait_for_readings(2)
        self.touch("more")
        self.finish(run)
        advice = {row["rule"]: row for row in self.json("report", "--section", "advice")}
        self.assertIn("by its power limit of 700 W. Its SMs then ran at 990 MHz, out of a maximum of 1980",
                      advice["throttled"]["evidence"])


@needs_simulation
class HealthNeighbours(Readings, KernwireTest):
    def setUp(self):
        super().setUp()
        self.env["SIMULATED_GPU_PROCESSES"] = str(self.folder / "pids")

    def others_with(self, *pids):
        self.write("new", " ".join(map(str, pids))).rename(self.folder / "pids")
        self.wait_for_readings(6)
        return self.latest()["other_processes"]

    def test_the_runs_own_processes_are_no_strangers(self):
        self.begin("sh", "-c", '"$0" work:1 wait:never & "$0" work:1 wait:never', STEPS)
        self.wait_for_kernels(2)
        ours = [pid for pid, in self.rows("SELECT pid FROM processes SEMI JOIN kernels USING (process)")]
        self.assertEqual(self.others_with(*ours), 0)
        self.assertEqual(self.others_with(*ours, os.getpid()), 1)
        self.assertEqual(self.value("SELECT count(DISTINCT process) FROM samples"), 1)

    def test_tasks_that_share_a_gpu_read_it_once_and_hand_it_on(self):
        job = ["--job", self.folder.name]
        first = self.begin(STEPS, "work:1", "wait:end", options=job)
        self.wait_for_readings(1)
        self.begin(STEPS, "work:1", "wait:never", options=job)
        self.wait_for_kernels(2)
        self.assertEqual(self.others_with(*(pid for pid, in self.rows("SELECT pid FROM processes"))), 0)
        readers = "SELECT count(DISTINCT process) FROM samples"
        self.assertEqual(self.value(readers), 1)
        self.touch("end")
        self.finish(first)
        wait_until(lambda: self.value(readers) == 2, "the second task's readings")


@needs_simulation
class HealthFaults(Readings, KernwireTest):
    def begin_hung(self):
        """Gives the CLI's process, and the pids of the agent and of its helper, which NVML has hung."""
        run = self.begin(STEPS, "work:3", "wait:end", "exit:7", variables={"SIMULATED_GPU_FAULTS": "health-hangs=2"})
        wait_until(self.readings, "a reading")
        program = self.program_pid()
        agent = parent_of(program)
        [helper] = {int(pid) for pid in Path(f"/proc/{agent}/task/{agent}/children").read_text().split()} - {program}
        return run, agent, helper

    def test_a_hang_delays_nothing_and_leaves_nothing(self):
        run, _, helper = self.begin_hung()
        self.touch("end")
        self.finish(run, status=7)
        self.assertEqual((self.kernels(), self.readings(), self.notes()), ({"work": 3}, 1, {}))
        wait_until(lambda: not is_alive(helper), "the helper's end")

    def test_a_hung_helper_goes_with_its_agent(self):
        _, agent, helper = self.begin_hung()
        os.kill(agent, signal.SIGKILL)
        wait_until(lambda: not is_alive(helper), "the helper's end")

    def test_the_lack_of_readings_is_explained(self):
        broken = self.write("lib/libnvidia-ml.so.1", "").parent
        unknown_to_nvml = ("env", "SIMULATED_GPU_COUNT=2", "CUDA_VISIBLE_DEVICES=1")
        for prefix, variables, cause in (((), {"LD_LIBRARY_PATH": f"{broken}:{self.env['LD_LIBRARY_PATH']}"}, "libnvidia-ml.so.1"),
                                         (unknown_to_nvml, {}, "no reading for the UUID")):
            (self.folder / "end").unlink(missing_ok=True)
            run = self.begin(*prefix, STEPS, "work:3", "wait:end", options=["--strict"], variables=variables)
            wait_until(self.notes, "the note")
            self.touch("end")
            self.finish(run)
            self.assert_note("no_gpu_health", cause)
            self.assertEqual((self.kernels(), self.latest()), ({"work": 3}, {}))

    def test_a_crash_costs_only_the_readings(self):
        run = self.begin(STEPS, "work:3", "wait:end", "work:2", options=["--strict"],
                         variables={"SIMULATED_GPU_FAULTS": "health-crashes=2"})
        wait_until(self.notes, "the note")
        self.touch("end")
        self.finish(run)
        self.assert_note("no_gpu_health", "the process that reads NVML died")
        self.assertEqual((self.kernels(), self.readings()), ({"work": 5}, 1))


@needs_simulation
class HealthOfAgents(FleetTest):
    def test_agents_shows_each_host_and_each_gpu(self):
        self.env.update(SIMULATED_GPU_COUNT="2", SIMULATED_GPU_FAULTS="throttle=32")
        self.start_agent("node18")
        wait_until(lambda: self.json("agents")[1]["power_watts"], "a report")
        host = self.json("agents")[1]
        self.assertEqual((host["power_watts"], host["temperature_celsius"], host["throttled_by_heat"]), (602, 41, 2))
        self.assertRegex(self.kernwire("agents").stdout, "node18 .* 50.0 +4.00 GiB +602 W +41 °C +heat")
        gpus = [gpu for gpu in self.json("agents", "--gpus") if gpu["agent"] == "node18"]
        self.assertEqual([(gpu["device"], gpu["temperature_celsius"], gpu["processes"]) for gpu in gpus],
                         [(0, 40, 0), (1, 41, 0)])
        self.assertRegex(self.kernwire("agents", "--gpus").stdout, "node18 +1 +Simulated GPU .* 990 MHz +41 °C")

    def test_an_agent_whose_nvml_hangs_still_runs_programs(self):
        self.env["SIMULATED_GPU_FAULTS"] = "health-hangs=1"
        agent = self.start_agent("node18")
        self.where = ("--on", "node18")
        self.profile(STEPS, "work:2")
        self.assertEqual(self.kernels(), {"work": 2})
        self.assertIsNone(self.json("agents")[1]["power_watts"])
        agent.terminate()
        self.assertEqual(agent.wait(), 0)
