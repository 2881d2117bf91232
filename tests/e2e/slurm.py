"""A real Slurm with the nodes `n1` and `n2`."""

from __future__ import annotations

import os
import shutil
import subprocess

from harness import PATIENCE, wait_until
from hosts import DAEMONS, Isolated, faked_clock, tool

NODES = ("n1", "n2")
OPEN_MPI = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1", "OMPI_MCA_oob_tcp_if_include": "lo",
            "OMPI_MCA_rmaps_base_oversubscribe": "1", "OMPI_MCA_hwloc_base_binding_policy": "none"}


class WithSlurm(Isolated):
    """`self.slurm("srun", …)` runs one of its commands."""

    def find_daemon(self, name: str) -> str:
        # Debian's package leaves the plain names to update-alternatives.
        return tool(self, f"{name}-wlm" if (DAEMONS / f"sbin/{name}-wlm").exists() else name)

    def setUp(self) -> None:
        munged, controller, node_daemon, step_daemon = map(
            self.find_daemon, ("munged", "slurmctld", "slurmd", "slurmstepd"))
        super().setUp()
        state = self.folder / "slurm"
        self.write("slurm/munge.key", b"a key for this test alone".ljust(64, b"."), 0o600)
        nodes = "\n".join(f"NodeName={name} NodeAddr=127.0.0.1 Port={7001 + number} CPUs=8 State=UNKNOWN"
                          for number, name in enumerate(NODES))
        self.env["SLURM_CONF"] = self.write("slurm/slurm.conf", f"""
ClusterName=test
SlurmctldHost=head(127.0.0.1)
SlurmUser=root
AuthInfo=socket={state}/munge.socket
StateSaveLocation={state}/saved
SlurmdSpoolDir={state}/%n
SlurmctldPidFile={state}/head.pid
SlurmdPidFile={state}/%n.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
SlurmdParameters=config_overrides
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
ReturnToService=2
KillWait=2
{nodes}
PartitionName=all Nodes=ALL Default=YES State=UP
""", 0o644)
        self.env["PATH"] = f"{os.path.dirname(tool(self, 'srun'))}:{self.env['PATH']}"
        self.env.update(OPEN_MPI, OMPI_MCA_orte_tmpdir_base=state)
        head = self.new_host("head")
        hosts = self.write("slurm/hosts", f"127.0.0.1 localhost head {' '.join(NODES)} {os.uname().nodename}\n", 0o644)
        self.nodes = [self.new_host(name) for name in NODES]
        for host in (head, *self.nodes):
            host.run("mount", "--bind", hosts, "/etc/hosts")
        self.start_logged("munged", *head.prefix, munged, "--foreground", "--force", f"--key-file={state}/munge.key",
                          f"--socket={state}/munge.socket", f"--pid-file={state}/munge.pid",
                          f"--seed-file={state}/munge.seed")
        self.wait_for("slurm/munge.socket")
        clock = self.write("slurm/clock", "+0")
        self.head = head
        self.controller = [*faked_clock(self, f"FAKETIME_TIMESTAMP_FILE={clock}"), "FAKETIME_NO_CACHE=1", controller, "-D"]
        self.node_daemon = [node_daemon, "-D", "-d", step_daemon]
        self.start_daemons()

    def start_daemons(self) -> None:
        self.daemons = [self.start_logged("slurmctld", *self.head.prefix, *self.controller)]
        wait_until(lambda: "Running as primary" in (self.folder / "slurm/slurmctld.log").read_text(), "slurmctld")
        self.daemons += [self.start_logged(node.name, *node.prefix, *self.node_daemon, "-N", node.name) for node in self.nodes]
        wait_until(lambda: self.slurm("sinfo", "--noheader", "--format=%D %t").stdout == "2 idle\n", "the nodes")

    def rebuild_cluster(self) -> None:
        """It forgets everything, and counts its jobs from 1 again."""
        self.slurm("scontrol", "shutdown")
        for daemon in self.daemons:
            daemon.wait(PATIENCE)
        for name in ("saved", *NODES):
            shutil.rmtree(self.folder / "slurm" / name)
        self.start_daemons()

    def pass_minutes(self, minutes: int) -> None:
        """For the controller, so that a time limit is reached without the wait."""
        self.write("slurm/new clock", f"+{minutes}m").rename(self.folder / "slurm/clock")

    def start_logged(self, name: str, *argv: object) -> subprocess.Popen:
        with (self.folder / f"slurm/{name}.log").open("w") as log:
            return self.spawn(*argv, stdout=log, stderr=log, env={"KERNWIRE_SERVER": None, "KERNWIRE_TOKEN": None})

    def start_slurm(self, *argv: object, **how: object) -> subprocess.Popen:
        return self.spawn(*self.head.prefix, *argv, **how)

    def slurm(self, *argv: object, status: int = 0, **how: object) -> subprocess.CompletedProcess:
        self.finish(self.start_slurm(*argv, **how), status)
        return self.done
