"""A real sshd on `gpubox`, which has no Kernwire and can be reached only through the host `jump`."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

from harness import BUILD, STEPS, wait_until
from hosts import Isolated, command, tool
from link import Link

FAR_ADDRESS = "10.71.18.2"
UID = 4242
PROFILE = """
export LD_LIBRARY_PATH=$HOME/gpu PATH=$HOME/bin:$PATH FROM_PROFILE=yes
"""


class WithSshd(Isolated):
    def setUp(self) -> None:
        self.sshd, self.ssh = tool(self, "sshd"), tool(self, "ssh")
        super().setUp()
        self.where = ("--ssh", "gpubox")
        self.folder.chmod(0o755)
        self.gpubox = self.new_host("gpubox", own_network=True)
        command("ip", "-batch", "-", input=f"link add near type veth peer name far netns {self.gpubox.holder.pid}\n"
                                           "addr add 10.71.18.1/30 dev near\nlink set near up")
        self.gpubox.run("ip", "-batch", "-", input=f"addr add {FAR_ADDRESS}/30 dev far\nlink set far up\nlink set lo up")
        self.make_account()
        self.gpubox.run("sh", "-ec", 'mkdir /run/sshd; for each; do mount -t tmpfs none "$each"; done',
                        "sh", BUILD / "bin", BUILD / "lib")
        self.start_sshd("jump", FAR_ADDRESS, "ForceCommand false")
        self.start_sshd("gpubox", "127.0.0.1", "DisableForwarding yes")
        self.link = Link(FAR_ADDRESS, 22)
        self.addCleanup(self.link.close)
        self.configure_client()

    def make_account(self) -> None:
        # The near side's folder is no place for the far side, so the home has its own.
        self.home = self.folder / "far home"
        shutil.copytree(BUILD / "simulated_gpu", self.home / "gpu", symlinks=True)
        (self.home / "bin").mkdir()
        shutil.copy(STEPS, self.home / "bin")
        (self.home / ".profile").write_text(PROFILE.replace("$HOME", '"$HOME"'))
        command("chown", "-R", f"{UID}:{UID}", self.home)
        self.set_shell("/bin/bash")
        self.gpubox.run("mount", "--bind", self.folder / "passwd", "/etc/passwd")
        for key in ("host.key", "user.key"):
            command(tool(self, "ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", self.folder / key)

    def set_shell(self, shell: str) -> None:
        self.write("passwd", "root:*:0:0::/root:/bin/sh\nsshd:*:4241:4241::/run/sshd:/bin/false\n"
                             f"ada:*:{UID}:{UID}::{self.home}:{shell}\n", 0o644)

    def start_sshd(self, name: str, address: str, limit: str) -> None:
        config = self.write(f"{name}.config", f"""
            ListenAddress {address}
            HostKey {self.folder}/host.key
            AuthorizedKeysFile {self.folder}/user.key.pub
            PasswordAuthentication no
            StrictModes no
            AcceptEnv KERNWIRE_*
            PidFile none
            {limit}\n""", 0o644)
        log = self.folder / f"{name}.log"
        self.spawn(*self.gpubox.prefix, self.sshd, "-D", "-f", config, "-E", log)
        wait_until(lambda: log.exists() and "listening" in log.read_text(), name)

    def configure_client(self) -> None:
        self.write("known_hosts", "test " + (self.folder / "host.key.pub").read_text(), 0o644)
        self.write("ssh.config", f"""
            Host gpubox
                HostName 127.0.0.1
                ProxyJump jump
            Host jump
                HostName 127.0.0.1
                Port {self.link.port}
            Host *
                User ada
                IdentityFile {self.folder}/user.key
                IdentitiesOnly yes
                UserKnownHostsFile {self.folder}/known_hosts
                HostKeyAlias test
                KexAlgorithms curve25519-sha256
                BatchMode yes\n""", 0o644)
        self.write("path/ssh", f'#!/bin/sh\nexec {self.ssh} -F {self.folder}/ssh.config "$@"\n')
        self.env["PATH"] = f"{self.folder}/path:{os.environ['PATH']}"
        self.env.pop("SSH_AUTH_SOCK", None)

    def add_to(self, name: str, text: str | bytes) -> Path:
        """Appends to a file in the far side's home."""
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("ab") as file:
            file.write(text if isinstance(text, bytes) else text.encode())
        path.chmod(0o755)
        command("chown", "-R", f"{UID}:{UID}", self.home / Path(name).parts[0])
        return path

    def logins(self) -> int:
        return (self.folder / "gpubox.log").read_text().count("Accepted publickey")
