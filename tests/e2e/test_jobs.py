"""Ranks under real Slurm, Open MPI and torchrun join one session."""

import re
import signal
import time

from harness import KERNWIRE, STEPS, FleetTest, KernwireTest, wait_until
from hosts import Isolated, tool
from slurm import OPEN_MPI, WithSlurm
from test_pytorch import PYTHON, WithPyTorch


def by_rank(variable, *steps):
    """A program that launches one kernel more than its rank."""
    return ["sh", "-c", f'exec "{STEPS}" work:$(({variable} + 1)) "$@"', "sh", *steps]


class Ranks:
    def ranks(self, *args):
        return self.rows("SELECT rank, count(*) FROM kernels GROUP BY 1 ORDER BY 1", *args)

    def assert_one_session(self, ranks, messages=None):
        """The newest session has just these ranks, and was summed up once."""
        messages = self.done.stderr if messages is None else messages
        self.assertEqual(self.ranks(), [(rank, rank + 1) for rank in ranks], messages)
        ((session, state),) = self.rows("SELECT session, state FROM sessions")
        skipped = ["ranks_skipped"] if list(ranks) != list(range(len(ranks))) else []
        self.assertEqual((state, list(self.notes())), ("finished", skipped))
        summaries = re.findall(r"session (\w+) finished .* (\d+) kernels?\b", messages)
        self.assertEqual(summaries, [(session, str(sum(rank + 1 for rank in ranks)))], messages)

    def the_folder(self):
        """The folder of recordings that the job made and named once."""
        (folder,) = self.folder.glob("kernwire-*")
        self.assertEqual(re.findall(r"kernwire report (\S+)", self.done.stderr), [folder.name])
        return folder


class SlurmJobs(Ranks, WithSlurm, FleetTest):
    def srun(self, *options, tasks=4, steps=()):
        return ["srun", "--nodes=2", f"--ntasks-per-node={tasks // 2}", "--distribution=cyclic", KERNWIRE, "run", *options, "--",
                *by_rank("SLURM_PROCID", *steps)]

    def test_srun(self):
        self.slurm(*self.srun())
        self.assert_one_session(range(4))
        self.assertEqual(self.rows("SELECT DISTINCT rank, host FROM kernels ORDER BY 1"),
                         [(0, "n1"), (1, "n2"), (2, "n1"), (3, "n2")])
        self.assertTrue(self.value("SELECT job FROM sessions"))
        self.assertIn("Clocks:", self.kernwire("show").stdout)
        self.slurm(*self.srun("--ranks", "1,3-9", steps=["print:ran"]))
        self.assertEqual(self.done.stdout, "ran\n" * 4)
        self.assert_one_session([1, 3])
        self.slurm(*self.srun("--no-job", tasks=2))
        self.assertEqual([s["kernels"] for s in self.json("sessions")][2:], [6, 10])

    def test_a_rank_that_ends_before_another_starts(self):
        late = f'[ $SLURM_PROCID = 0 ] || "{STEPS}" wait:first; "$@"; touch first'
        self.slurm("srun", "--nodes=2", "sh", "-c", late, "sh", KERNWIRE, "run", *by_rank("SLURM_PROCID"))
        early, _, late = self.done.stderr.partition("Next:")
        self.assertIn("[tasks_missing]", early)
        self.assert_one_session(range(2), late)

    def test_each_step_of_a_batch_job_is_a_session(self):
        step = 'srun "$1" run --name "step$n" sh -c "exec $2 work:\\$((SLURM_PROCID + 1))"'
        self.write("job", f'#!/bin/sh -e\nfor n in 1 2; do {step}; "$1" run --name "alone$n" "$2" work:5; done\ntouch done\n')
        self.slurm("sbatch", "--nodes=2", "--output=out", "job", KERNWIRE, STEPS)
        self.wait_for("done")
        self.assertEqual([(s["name"], s["kernels"]) for s in self.json("sessions")],
                         [("alone2", 5), ("step2", 3), ("alone1", 5), ("step1", 3)], (self.folder / "out").read_text())

    def test_mpirun_in_an_allocation(self):
        # Slurm's own rank is then that of each node's daemon.
        self.slurm("salloc", "--nodes=2", "--ntasks=4", tool(self, "mpirun"), KERNWIRE, "run", *by_rank("OMPI_COMM_WORLD_RANK"))
        self.assert_one_session(range(4))
        self.assertEqual(self.value("SELECT count(DISTINCT host) FROM kernels"), 2)

    def begin_job(self, *steps):
        job = self.start_slurm("srun", "--time=1", *self.srun(steps=[*steps, "wait:never"])[1:])
        wait_until(lambda: [s["kernels"] for s in self.json("sessions")] == [10], "every rank's kernels")
        return job

    def test_scancel(self):
        job = self.begin_job("push:cut short")
        self.slurm("scancel", "--user=root")
        self.finish(job, 128 + signal.SIGTERM)
        self.assertEqual(self.ranks(), [(0, 1), (1, 2), (2, 3), (3, 4)])
        self.assertEqual(self.rows("SELECT state, exit_code FROM sessions"), [("failed", 128 + signal.SIGTERM)])
        self.assertEqual(self.value("SELECT count(*) FROM ranges WHERE unfinished"), 4)

    def test_a_time_limit_kills_the_agents_too(self):
        job = self.begin_job("ignore-term")
        self.pass_minutes(2)
        self.assertIn("TIME LIMIT", job.communicate()[1])
        state = wait_until(lambda: {self.json("sessions")[0]["state"]} - {"running"} or time.sleep(0.3), "the end")
        self.assertEqual((state, self.ranks()), ({"interrupted"}, [(0, 1), (1, 2), (2, 3), (3, 4)]))
        self.assertIn("work", self.kernwire("report").stdout)


class SlurmWithoutServer(Ranks, WithSlurm, KernwireTest):
    def test_a_folder_of_recordings(self):
        self.slurm("srun", "--nodes=2", "--ntasks=4", KERNWIRE, "run", *by_rank("SLURM_PROCID"))
        folder = self.the_folder()
        self.assertEqual((len(list(folder.iterdir())), (self.folder / "home/store").exists()), (4, False))
        self.assertIn("[clocks_unaligned]", self.kernwire("report", folder.name).stdout)
        self.assertEqual((self.ranks(), len(self.json("sessions"))), ([(0, 1), (1, 2), (2, 3), (3, 4)], 1))

        for ranks in ("0", "1-2"):
            self.slurm("srun", "--nodes=2", "--ntasks=4", KERNWIRE, "run", "-o", f"a b/{ranks}/", "--ranks", ranks,
                       *by_rank("SLURM_PROCID"))
        self.assertEqual([self.ranks("--session", f"a b/{ranks}") for ranks in ("0", "1-2")], [[(0, 1)], [(1, 2), (2, 3)]])

    def test_a_time_limit_leaves_recordings_that_open(self):
        job = self.start_slurm("srun", "--nodes=2", "--time=1", KERNWIRE, "run", "-o", "out/",
                               *by_rank("SLURM_PROCID", "ignore-term", "print:ready", "wait:never"))
        self.assertEqual([job.stdout.readline() for _ in range(2)], ["ready\n"] * 2)
        self.pass_minutes(2)
        self.assertIn("TIME LIMIT", job.communicate()[1])
        self.assertEqual(self.ranks("--session", "out"), [(0, 1), (1, 2)])
        self.assertEqual(self.value("SELECT state FROM sessions"), "interrupted")


class MpiJobs(Ranks, Isolated, FleetTest):
    def mpirun(self, *options, steps=(), status=0, **env):
        self.finish(self.spawn(tool(self, "mpirun"), "-n", "3", KERNWIRE, "run", *options, "--",
                               *by_rank("OMPI_COMM_WORLD_RANK", *steps),
                               env={**OPEN_MPI, "OMPI_MCA_orte_tmpdir_base": self.folder, **env}), status)

    def test_each_mpirun_is_a_session(self):
        self.mpirun()
        self.assert_one_session(range(3))
        self.mpirun("--ranks", "2")
        self.assert_one_session([2])
        self.assertEqual(len(self.json("sessions")), 2)

    def test_without_a_server(self):
        self.mpirun(KERNWIRE_SERVER=None)
        folder = self.the_folder()
        self.assertEqual((self.ranks("--session", folder), self.notes()), ([(0, 1), (1, 2), (2, 3)], {}))

    def test_what_a_dead_collector_missed_is_one_session(self):
        self.server.kill()
        self.server.wait()
        self.mpirun()
        self.start_server()
        self.kernwire("import", *self.folder.glob("**/kernwire-*.kernwire"), *self.folder.glob("kernwire-*/*"))
        self.assertEqual((self.ranks(), len(self.json("sessions"))), ([(0, 1), (1, 2), (2, 3)], 1))

    def test_a_key_joins_only_its_owners_runs(self):
        self.where = ()
        grace = {"KERNWIRE_TOKEN": self.token("write", "grace")}
        sessions = [self.profile(STEPS, "work:1", options=["--job", key], env=env)
                    for key, env in (("a", {}), ("b", {}), ("a", grace), ("a", {}))]
        self.assertEqual([sessions.index(session) for session in sessions], [0, 1, 2, 0])
        self.assertEqual(self.rows("SELECT job, (SELECT count(*) FROM kernels) FROM sessions", "--session", sessions[0]),
                         [("a", 2)])


class JobsOfOneKey(Isolated, FleetTest):
    """The launchers' variables are set by hand here."""

    def setUp(self):
        super().setUp()
        self.where = ()

    def sizes(self):
        return [session["kernels"] for session in self.json("sessions")]

    def test_each_run_of_a_lone_task_is_a_session(self):
        step = {"SLURM_JOB_ID": 7, "SLURM_STEP_ID": 0, "SLURM_STEP_NUM_TASKS": 1, "SLURM_PROCID": 0}
        for work in ("work:1", "work:2"):
            self.profile(STEPS, work, env=step)
            self.profile(STEPS, work, env={**step, "KERNWIRE_SERVER": None})
        self.assertEqual((self.sizes(), len(list(self.folder.glob("kernwire-*")))), ([2, 1], 2))

    def test_torchrun_on_two_hosts_that_know_nothing_of_each_other(self):
        hosts = [self.new_host("n1"), self.new_host("n2")]
        for rank in range(2):
            for host, work in zip(hosts, ("work:1", "work:10")):
                self.profile(STEPS, work, prefix=host.prefix, env={
                    "TORCHELASTIC_RUN_ID": "none", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": 29500, "RANK": rank,
                    "WORLD_SIZE": 2, "LOCAL_WORLD_SIZE": 2}, options=["--detach"])
        wait_until(lambda: sum(self.sizes()) == 22, "every rank")
        self.assertEqual(self.sizes(), [20, 2])

    def test_the_next_job_of_another_mpi_is_on_other_hosts(self):
        for name, work in (("n1", "work:1"), ("n2", "work:10")):
            host = self.new_host(name)
            for rank in range(2):
                self.profile(STEPS, work, prefix=host.prefix, env={"PMI_RANK": rank, "PMI_SIZE": 2}, options=["--detach"])
        wait_until(lambda: sum(self.sizes()) == 22, "every rank")
        self.assertEqual(self.sizes(), [20, 2])

    def test_an_export_stays_apart_from_a_session_of_the_same_id(self):
        local = {"KERNWIRE_SERVER": None}
        session = self.profile(STEPS, "work:1", options=["--job", "a"])
        for _ in range(2):
            self.assertEqual(self.profile(STEPS, "work:10", options=["--job", "a"], env=local), session)
        self.kernwire("export", "--to", "kernwire", "-o", "local.kernwire", env=local)
        imported = [self.kernwire("import", "local.kernwire").stdout for _ in range(2)]
        self.assertEqual((self.sizes(), imported[0]), ([20, 1], imported[1]))


class TorchrunJobs(Ranks, WithPyTorch, Isolated, FleetTest):
    TORCHRUN = (PYTHON, PYTHON.with_name("torchrun"), "--no-python", "--nproc-per-node=2")

    def test_each_worker_under_kernwire(self):
        self.finish(self.spawn(*self.TORCHRUN, KERNWIRE, "run", "--", *by_rank("RANK")))
        self.assert_one_session(range(2))

    def test_each_node_under_kernwire(self):
        nodes = [self.spawn(*self.new_host(f"n{node}").prefix, KERNWIRE, "run", "--ranks", "0,2-3", "--", *self.TORCHRUN,
                            "--nnodes=2", f"--node-rank={node}", "--master-addr=127.0.0.1", *by_rank("RANK"))
                 for node in range(2)]
        messages = ""
        for node in nodes:
            self.finish(node)
            messages += self.done.stderr
        self.assert_one_session([0, 2, 3], messages)

    def test_on_several_agents(self):
        self.start_agent("node18")
        self.profile(*self.TORCHRUN, *by_rank("RANK"), options=["--on", "node18"])
        self.assert_one_session(range(4))
