"""What the packager derives from the programs: man pages, completions, settings and notices."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from completion_cases import CASES

REPOSITORY = Path(__file__).resolve().parents[2]
sys.path.append(str(REPOSITORY / "deploy/packager"))
from help_text import read_command, read_programs
from man_pages import man_page
from notices import LINKED
from tree import write_manuals

PROGRAMS = Path(os.environ.get("KERNWIRE_BUILD_DIR", REPOSITORY / "build")) / "bin"


def help_of(command):
    return subprocess.check_output([PROGRAMS / command.words[0], *command.words[1:], "--help"], text=True)


class Manuals(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.share = Path(folder.name)
        write_manuals(PROGRAMS, cls.share, "1.2.3", "2001-02-03")
        cls.commands = {command.name: command for program in read_programs(PROGRAMS) for command in program.walk()}

    def offers(self, line):
        # As readline splits it.
        words = re.findall(r"[=:]|[^ =:]+", line) + [""] * line.endswith(" ")
        script = """source "bash-completion/completions/$1"
                    COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
                    "$(complete -p "$1" | cut -d' ' -f3)"
                    echo "${COMPREPLY[*]}" """
        done = subprocess.run(["bash", "-uc", script, "bash", *words], cwd=self.share, text=True,
                              capture_output=True)
        self.assertEqual(done.stderr, "")
        return sorted(set(done.stdout.split()))

    def test_bash_offers_what_fits(self):
        (self.share / "traces").mkdir()
        (self.share / "trace.json").touch()
        for line, expected in CASES.items():
            with self.subTest(line):
                self.assertEqual(self.offers(line), expected)

    def test_bash_offers_every_option_in_the_help(self):
        self.assertIn("kernwire token create", self.commands)
        for name, command in self.commands.items():
            listed = re.findall(r"^  (-\S+)", help_of(command), re.MULTILINE)
            self.assertEqual(self.offers(f"{name} -"), sorted(",".join(listed).split(",")), name)

    def test_every_parameter_keeps_its_own_description(self):
        for command in self.commands.values():
            for parameter in command.options + command.arguments:
                self.assertTrue(parameter.description, f"{command.name} {parameter}")
                self.assertNotRegex(parameter.value, r" .*[a-z]", command.name)
        listen = next(option for option in self.commands["kernwire-server"].options if "--listen" in option.names)
        self.assertEqual((listen.value, listen.default), ("HOST:PORT", "127.0.0.1:7117"))

    @unittest.skipUnless(shutil.which("groff"), "needs groff")
    def test_each_man_page_says_all_that_the_help_does(self):
        def words(text):
            return set(re.findall(r"-*\w[\w-]*", text.lower()))

        for name, command in self.commands.items():
            page = self.share / f"man/man1/{name.replace(' ', '-')}.1"
            done = subprocess.run(["groff", "-man", "-ww", "-Tutf8", "-P-cbou", "-rLL=500n", page], text=True,
                                  capture_output=True)
            self.assertEqual(done.stderr, "", name)
            headings = {"usage", "positionals", "subcommands", "example", "required", "excludes", "needs"}
            subcommands = {each.words[-1] for each in command.subcommands}
            text = re.sub(r" (Excludes|Needs):( --\S+)+", "", help_of(command))
            self.assertEqual(words(text) - words(done.stdout) - headings - subcommands, set(), name)

    def test_sample_settings_are_real_options(self):
        for program in ("agent", "server"):
            text = (REPOSITORY / f"deploy/systemd/{program}.toml").read_text()
            options = {name for option in self.commands[f"kernwire-{program}"].options for name in option.names}
            self.assertEqual({f"--{key}" for key in re.findall(r"^#?([\w-]+) = ", text, re.MULTILINE)} - options, set())


class UnfamiliarHelp(unittest.TestCase):
    def test_a_group_of_options_and_a_closing_remark_reach_the_man_page(self):
        with tempfile.TemporaryDirectory() as folder:
            program = Path(folder, "tool")
            program.write_text(f"""#!/bin/sh
echo 'Does it
Usage: tool [OPTIONS]

Tuning:
  {"--depth N":28}How deep

Sets: wide, narrow.'""")
            program.chmod(0o755)
            command = read_command(Path(folder), ["tool"])
        self.assertEqual([(option.names, option.value) for option in command.options], [(["--depth"], "N")])
        self.assertIn(".SH NOTES\n.nf\nSets: wide, narrow.\n", man_page(command, "1", "2001-02-03"))


class Notices(unittest.TestCase):
    def test_every_library_of_the_build_has_one(self):
        setup = (REPOSITORY / "scripts/setup").read_text()
        packages = set(re.search(r"^packages=\((.*?)\)", setup, re.MULTILINE | re.DOTALL)[1].split())
        for_tests = {"libgmock-dev", "libgtest-dev", "librapidcheck-dev"}
        # A pool loads the host's own copies.
        not_shipped = for_tests | {"libcurl4-openssl-dev", "libpq-dev"}
        self.assertEqual({name for name in packages if name.endswith("-dev")} - not_shipped - set(LINKED), set(),
                         "add these to LINKED in deploy/packager/notices.py")


class Versions(unittest.TestCase):
    def test_manifests_name_this_versions_image(self):
        version = subprocess.check_output([PROGRAMS / "kernwire", "--version"], text=True).split()[-1]
        folder = REPOSITORY / "deploy/kubernetes"
        self.assertIn(f"appVersion: {version}\n", (folder / "chart/Chart.yaml").read_text())
        self.assertIn(f"image: kernwire:{version}\n", (folder / "init-container.yaml").read_text())
