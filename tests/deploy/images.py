"""A system with Podman, and an image in it that stands in for a user's own."""

from __future__ import annotations

from pathlib import Path

from systems import CACHE, REPOSITORY, System, SystemTest

# Containers share the system's loopback-only network and its limits.
CONTAINERS_CONF = """
[containers]
cgroups = "disabled"
netns = "host"
default_ulimits = []
default_sysctls = []
[engine]
cgroup_manager = "cgroupfs"
events_logger = "none"
"""


def start_with_podman(test: SystemTest, mounts: dict[Path, str] | None = None) -> System:
    """The image `theirs` is the old Debian, with the simulated GPU and without Kernwire."""
    system = test.start("new", mounts={CACHE / "old": "/mnt/old", REPOSITORY / "deploy": "/mnt/deploy",
                                       **(mounts or {})})
    system.write("/etc/containers/containers.conf", CONTAINERS_CONF)
    system.run("""
        for folder in /var/lib/containers /var/tmp; do mkdir -p $folder; mount -t tmpfs images $folder; done
        tar -c --exclude=./usr/share/{doc,locale,man} -C /mnt/old . -C / ./opt/gpu |
          podman import --change ENV=LD_LIBRARY_PATH=/opt/gpu --change ENV=PATH=/usr/sbin:/usr/bin:/sbin:/bin - theirs""")
    return system


def build_our_image(system: System, name: str) -> None:
    system.run("buildah build --isolation chroot --pull-never --build-arg BASE=localhost/theirs --build-arg POOL_PACKAGES= "
               f"-f /mnt/deploy/container/Containerfile -t {name} /mnt/dist")
