"""The Containerfile, and deploy/container/run-in with each engine that runs without a daemon."""

import os
import unittest
from pathlib import Path

from images import build_our_image, start_with_podman
from systems import CACHE, SystemTest

APPTAINER = CACHE / "apptainer"
ENROOT = Path(os.environ.get("ENROOT_PREFIX") or "/nonexistent")
AS_A_USER = "setpriv --reuid=1000 --regid=1000 --clear-groups env HOME=/home/ada"


class Image(SystemTest):
    def test_it_profiles_and_its_collector_keeps_sessions_on_a_volume(self):
        system = start_with_podman(self)
        build_our_image(system, "kernwire")
        confined = "podman run --read-only --cap-drop all --security-opt no-new-privileges"
        self.assert_main_job(system, f"{confined} --rm -v home:/var/lib/kernwire kernwire kernwire")

        for sessions in (1, 2):
            system.run(f"{confined} --detach --name hub -v store:/var/lib/kernwire kernwire")
            system.wait_for("podman logs hub 2>&1 | grep listening")
            client = (f"{confined} --rm -e KERNWIRE_SERVER=localhost:7117 -e KERNWIRE_TOKEN="
                      f"{system.run('podman exec hub cat /var/lib/kernwire/admin.token').strip()} kernwire kernwire")
            system.run(f"{client} run --strict -- /opt/gpu/saxpy")
            self.assertEqual(system.run(f"{client} query --all --format csv 'SELECT count(*) AS n FROM kernels'"),
                             f"n\n{10 * sessions}\n")
            self.assertEqual(system.run("podman stop hub >/dev/null; podman wait hub; podman rm hub >/dev/null"), "0\n")


class Recipe:
    def check(self, system, engine, image, prefix=""):
        """With Kernwire from the tarball and from the packages; to a recording and to a collector."""
        system.unpack_tarball("/srv/my tools")
        system.run("install -d -m 777 '/srv/my job'; chmod 755 /root; useradd -m -u 1000 ada")
        run_in = f"cd '/srv/my job'; ENGINE_OPTIONS= {prefix} /mnt/deploy/container/run-in {engine} {image}"
        system.run(f"PATH='/srv/my tools/bin':$PATH; {run_in} -- /opt/gpu/steps work:3 'touch:a b' exit:7", status=7)
        system.run("test -e '/srv/my job/a b'")

        system.install("kernwire", "kernwire-agent-core")
        self.assertEqual(system.kernels(session="'/srv/my job'/*.kernwire"), {"work": 3})
        system.run("kernwire-server --data /srv/hub >/tmp/log 2>&1 &")
        system.wait_for("grep listening /tmp/log")
        login = "export KERNWIRE_SERVER=localhost:7117 KERNWIRE_TOKEN=$(cat /srv/hub/admin.token);"
        system.run(f"{login} {run_in} --strict --name inside -- /opt/gpu/saxpy")
        self.assertEqual(system.kernels(f"{login} kernwire", "inside"), {"saxpy": 10})


class Podman(Recipe, SystemTest):
    def test_its_own_recipe(self):
        self.check(start_with_podman(self), "podman", "theirs")

    def test_dockers_recipe(self):
        system = start_with_podman(self)
        system.run("ln -s /usr/bin/podman /usr/local/bin/docker")
        self.check(system, "docker", "theirs")


class Apptainer(Recipe, SystemTest):
    def test_its_recipe(self):
        system = start_with_podman(self, {APPTAINER: str(APPTAINER)})
        system.run(f'PATH=$PATH:{APPTAINER}/bin TMPDIR=/var/tmp apptainer build /var/tmp/theirs.sif '
                   '"$(podman image mount theirs)"')
        self.check(system, "apptainer", "/var/tmp/theirs.sif",
                   f"{AS_A_USER} PATH=\"$PATH:{APPTAINER}/bin\" APPTAINERENV_LD_LIBRARY_PATH=/opt/gpu")


@unittest.skipUnless(ENROOT.is_dir(), "set ENROOT_PREFIX to a folder where enroot is installed")
class Enroot(Recipe, SystemTest):
    def test_its_recipe(self):
        system = start_with_podman(self, {ENROOT: str(ENROOT)})
        system.run('''cp -a "$(podman image mount theirs)" /var/tmp/theirs
                      echo LD_LIBRARY_PATH=/opt/gpu >>/var/tmp/theirs/etc/environment
                      chown -R 1000 /var/tmp/theirs; chmod 755 /var/tmp/theirs''')
        self.check(system, "enroot", "theirs",
                   f"{AS_A_USER} PATH=\"$PATH:{ENROOT}/bin\" ENROOT_DATA_PATH=/var/tmp ENROOT_RUNTIME_PATH=/tmp/enroot")
