"""The tarball, and the tree from `cmake --install`, on systems that have never seen the checkout."""

import shutil
import subprocess
import unittest

from systems import AS_NOBODY, BUILD, REPOSITORY, SystemTest
from test_packages import NOTICES

OLD_GLIBC = REPOSITORY / ".deps/sysroot/lib64"


class Tarball(SystemTest):
    def test_it_runs_from_any_folder_whatever_the_hosts_libstdcxx(self):
        system = self.start("old")
        system.unpack_tarball("/srv/my tools")
        # Broken ones, in the system's folder and on the library path.
        system.run("""ln -s '/srv/my tools/bin/kernwire' /usr/local/bin/
                      for folder in /usr/lib/*-linux-gnu /lib/*-linux-gnu /opt/gpu; do
                        for name in libstdc++.so.6 libgcc_s.so.1; do echo broken >$folder/$name; done
                      done""")
        self.assert_main_job(system, f"{AS_NOBODY} kernwire")

    @unittest.skipUnless(OLD_GLIBC.is_dir(), "needs the glibc that scripts/setup fetches")
    def test_it_needs_nothing_but_glibc_2_28(self):
        system = self.start("old")
        shutil.copytree(OLD_GLIBC, system.path("/bare/lib64"), symlinks=True)
        system.unpack_tarball("/bare/kernwire")
        system.run("""cp -a /opt /bare/
                      for folder in dev proc tmp; do mkdir /bare/$folder; mount --rbind /$folder /bare/$folder; done""")
        self.assertIn("version 2.28", system.run("chroot /bare /lib64/libc.so.6"))
        self.assert_main_job(system, "HOME=/tmp chroot --userspec=65534:65534 /bare /kernwire/bin/kernwire")

    def test_it_has_its_manuals_and_whole_licences(self):
        system = self.start("old")
        system.unpack_tarball("/opt/kernwire")
        share = system.path("/opt/kernwire/share")
        for name in ("man/man1/kernwire-run.1", "zsh/site-functions/_kernwire", "doc/kernwire/docs/install.md",
                     "doc/kernwire/docs/guides/first-profile.md", "doc/kernwire/deploy/container/run-in"):
            self.assertTrue((share / name).is_file(), name)
        notices = (share / "doc/kernwire/copyright").read_text()
        for text in (*NOTICES, "GNU LESSER GENERAL PUBLIC LICENSE", "GNU GENERAL PUBLIC LICENSE", "Apache License\n"):
            self.assertTrue(text in notices, text)


class InstalledByCmake(SystemTest):
    def test_it_runs_the_main_job(self):
        system = self.start("old")
        subprocess.run(["cmake", "--install", BUILD, "--prefix", system.path("/usr/local")], check=True,
                       stdout=subprocess.DEVNULL)
        self.assert_main_job(system, f"{AS_NOBODY} kernwire")
