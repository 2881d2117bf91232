"""The Debian packages on a system where systemd is not running, as in a container."""

from systems import AS_NOBODY, SystemTest

ALL = ("kernwire", "kernwire-agent-core", "kernwire-agent", "kernwire-server")
NOTICES = ("elfutils (= ", "libcsv (= ", "libiberty (= ", "libseccomp (= ",
           "GCC RUNTIME LIBRARY EXCEPTION", "openssl (= ")
LEFT_BEHIND = "find / -xdev -name '*kernwire*' -not -path '/mnt/*' -not -path '/var/lib/dpkg/*'"


class Packages(SystemTest):
    def test_the_cli_runs_the_main_job_and_brings_no_service(self):
        system = self.start("old")
        system.install("kernwire", "kernwire-agent-core")
        self.assert_main_job(system, f"{AS_NOBODY} kernwire")
        self.assertEqual(system.run("find /etc /lib/systemd -name '*kernwire*'; grep kernwire /etc/passwd || :"), "")
        self.assertEqual(system.run("dpkg --verify kernwire kernwire-agent-core"), "")
        for package in ("kernwire", "kernwire-agent-core"):
            notices = system.path(f"/usr/share/doc/{package}/copyright").read_text()
            self.assertEqual([text for text in NOTICES if text not in notices], [])

    def test_each_package_asks_for_what_it_starts(self):
        system = self.start("old")
        for package, needed in (("kernwire", "kernwire-agent-core"), ("kernwire-agent", "kernwire-agent-core"),
                                ("kernwire-server", "kernwire")):
            refusal = system.run(f"apt-get install -y /mnt/dist/{package}_*.deb 2>&1", status=100)
            self.assertIn(f"Depends: {needed} (= ", refusal)

    def test_settings_outlive_an_upgrade_and_a_removal_but_not_a_purge(self):
        system = self.start("old")
        system.install(*ALL)
        system.run("echo '# mine' | tee -a /etc/kernwire/{agent,server}.toml /etc/kernwire/{agent.token,server.env}")
        system.run("dpkg --install /mnt/dist/kernwire-{agent,server}_*.deb")
        system.run(f"apt-get remove -y {' '.join(ALL)}")
        self.assertEqual(system.run("cat /etc/kernwire/* | grep -c mine"), "4\n")
        self.assertEqual(system.run("find /usr -name '*kernwire*'"), "")
        system.run(f"apt-get purge -y {' '.join(ALL)}")
        self.assertEqual(system.run(LEFT_BEHIND), "")

    def test_python_leaves_nothing_that_blocks_a_purge(self):
        system = self.start("old")
        system.install("kernwire-agent-core")
        # What a Python that root runs under --pytorch writes beside our modules.
        system.run("""for folder in $(find /usr/lib/kernwire/python -type d); do
                        mkdir $folder/__pycache__; touch $folder/__pycache__/module.pyc; done""")
        system.run("apt-get purge -y kernwire-agent-core")
        self.assertEqual(system.run(LEFT_BEHIND), "")


class Lintian(SystemTest):
    def test_it_finds_no_error_or_warning(self):
        system = self.start("new")
        system.run(f"{AS_NOBODY} lintian --fail-on error,warning /mnt/dist/*.deb")
