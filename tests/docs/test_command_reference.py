"""How a command's help becomes its part of the command reference."""

import unittest

from command_reference import Command, Parameter, rewritten

SHOW = Command(
    ["tool", "show"], "Show a thing", "tool show [OPTIONS] THING",
    arguments=[Parameter([], "THING", "What to show")],
    options=[Parameter(["-h", "--help"], "", "Print help"), Parameter(["--server"], "SERVER", "The collector"),
             Parameter(["-f", "--format"], "json|csv", "How to print it", default="csv"),
             Parameter(["--data"], "DIR", "The store", required=True)],
    example=["tool show last"])
TOOL = Command(["tool"], "Does things", "tool [SUBCOMMAND]", subcommands=[SHOW])


def part(name, text=""):
    return f"<!-- BEGIN generated {name} -->\n{text}<!-- END generated -->\n"


class CommandReference(unittest.TestCase):
    def test_a_stale_part_is_replaced_and_the_text_around_it_is_kept(self):
        expected = """
Show a thing.

```
tool show [OPTIONS] THING
```

| Argument or option | Meaning |
|---|---|
| `THING` | What to show |
| `-f, --format json\\|csv` | How to print it. The default is `csv` |
| `--data DIR` | The store. Required |

For example: `tool show last`

"""
        page = "Before\n" + part("tool show", "| `--gone` | An old option |\n") + "After\n"
        self.assertEqual(rewritten(page, [TOOL]), "Before\n" + part("tool show", expected) + "After\n")

    def test_a_command_with_no_section_is_an_error(self):
        with self.assertRaisesRegex(SystemExit, "lacks `tool show`"):
            rewritten("# Commands\n", [TOOL])

    def test_a_section_with_no_command_is_an_error(self):
        with self.assertRaisesRegex(SystemExit, "`tool hide`, which is not a command"):
            rewritten(part("tool show") + part("tool hide"), [TOOL])
