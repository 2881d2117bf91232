"""Completion for bash, zsh and fish.

Each script walks the words typed so far to find the subcommand, skipping options' values. From the
program that `run` starts on, the words are that program's own.
"""

from __future__ import annotations

import re
from shlex import quote

from help_text import Command, Parameter


def function_name(words: list[str]) -> str:
    return "_" + "_".join(words).replace("-", "_")


BASH = r"""# Made from `@PROGRAM@ --help`.
@FUNCTION@_describe() {
  case $1 in
@COMMANDS@
  esac
}

@FUNCTION@() {
  local command=@PROGRAM@ subcommands options valued offer option='' word i
  local current=${COMP_WORDS[COMP_CWORD]}
  @FUNCTION@_describe "$command"
  for ((i = 1; i < COMP_CWORD; i++)); do
    word=${COMP_WORDS[i]}
    if [[ $word == [=:] ]]; then
      # bash splits --name=value, KEY=VALUE and HOST:PORT in three.
      option=${option:-value}
    elif [[ $option ]]; then
      option=
    elif [[ $options && " $valued " == *" $word "* ]]; then
      option=$word
    elif [[ " $subcommands " == *" $word "* ]]; then
      command+=" $word"
      @FUNCTION@_describe "$command"
    elif [[ $word == -- ]]; then
      options=
    elif [[ $word != -* && $offer == program ]]; then
      options='' offer=file
    fi
  done

  local words=$subcommands
  [[ $current != = ]] || current=
  if [[ $option ]]; then
    words='' offer=''
    case "$command $option" in
@VALUES@
    esac
  elif [[ $current == -* ]]; then
    words=$options offer=''
  fi
  local source=(-W "$words")
  case $offer in
    folder) source=(-d) ;;
    file) source=(-f) ;;
    program) source=(-c) ;;
  esac
  [[ ! $offer ]] || compopt -o filenames 2>/dev/null
  mapfile -t COMPREPLY < <(compgen "${source[@]}" -- "$current")
}

complete -F @FUNCTION@ @PROGRAM@
"""


def fill(template: str, program: Command, **parts: list[str]) -> str:
    values = {"PROGRAM": program.name, "FUNCTION": function_name(program.words),
              **{name: "\n".join(lines) for name, lines in parts.items()}}
    return re.sub(r"@([A-Z]+)@", lambda match: values[match[1]], template)


def option_names(command: Command, valued: bool = False) -> list[str]:
    return [name for option in command.options if option.value or not valued for name in option.names]


def subcommand_names(command: Command) -> list[str]:
    return [subcommand.words[-1] for subcommand in command.subcommands]


def bash(program: Command) -> str:
    commands, values = [], []
    for command in program.walk():
        lists = {"subcommands": subcommand_names(command), "options": option_names(command),
                 "valued": option_names(command, valued=True), "offer": [command.argument_kind]}
        settings = " ".join(f"{name}={quote(' '.join(words))}" for name, words in lists.items())
        commands.append(f"    {quote(command.name)}) {settings} ;;")
        for option in command.options:
            if option.choices or option.kind:
                pattern = " | ".join(quote(f"{command.name} {name}") for name in option.names)
                words = quote(" ".join(option.choices))
                values.append(f"      {pattern}) words={words} offer={quote(option.kind)} ;;")
    return fill(BASH, program, COMMANDS=commands, VALUES=values)


def zsh_option(option: Parameter, name: str) -> str:
    description = re.sub(r"([][\\:])", r"\\\1", option.description)
    if not option.value:
        return f"{name}[{description}]"
    action = {"folder": "_files -/", "file": "_files"}.get(option.kind, " ")
    if option.choices:
        action = f"({' '.join(option.choices)})"
    # --help does not say which options may be repeated, so all may.
    joiner = "=" if name.startswith("--") else "+"
    value = option.value.replace(":", r"\:")
    return f"*{name}{joiner}[{description}]:{value}:{action}"


def zsh_function(command: Command) -> list[str]:
    function = function_name(command.words)
    specs = [zsh_option(option, name) for option in command.options for name in option.names]
    body = []
    if command.subcommands:
        specs += ["(-)1: :->name", "(-)*:: :->rest"]
        names = " ".join(quote(f"{each.words[-1]}:{each.summary}") for each in command.subcommands)
        body = [f"  local -a names=({names})", "  case $state in",
                "    name) _describe command names ;;",
                f"    rest) _call_function - {function}_${{words[1]//-/_}} ;;", "  esac"]
    elif command.argument_kind == "program":
        specs += ["(-)1:program:_command_names -e", "*::argument:_normal"]
    elif command.argument_kind:
        specs.append("*:file:_files")
    arguments = " \\\n    ".join(map(quote, specs))
    return [f"{function}() {{", "  local context state state_descr line", "  local -A opt_args",
            f"  _arguments -S \\\n    {arguments} && return", *body, "}", ""]


def zsh(program: Command) -> str:
    functions = [line for command in program.walk() for line in zsh_function(command)]
    return "\n".join([f"#compdef {program.name}", f"# Made from `{program.name} --help`.", "", *functions,
                      f'{function_name(program.words)} "$@"\n'])


FISH = r"""# Made from `@PROGRAM@ --help`.
# Prints the subcommand, with any `--` after it, or `other` among another program's words.
function @FUNCTION@_command
    set -l command @PROGRAM@
    set -l is_value false
    for word in (commandline -opc)[2..]
        if $is_value
            set is_value false
            continue
        end
        switch "$command $word"
@CASES@
        end
    end
    echo $command
end

function @FUNCTION@_in
    test (@FUNCTION@_command) = $argv[1]
end

@COMPLETIONS@
"""


def fish_quote(text: str) -> str:
    return "'" + re.sub(r"(['\\])", r"\\\1", text) + "'"


def fish_completions(command: Command) -> list[str]:
    """What follows `complete` for each thing that this command takes."""
    found = [f"-a {each.words[-1]} -d {fish_quote(each.summary)}" for each in command.subcommands]
    if not command.argument_kind:
        found.append("-f")
    for option in command.options:
        names = " ".join(f"-l {name[2:]}" if name.startswith("--") else f"-s {name[1:]}"
                         for name in option.names)
        value = {"folder": " -x -a '(__fish_complete_directories)'", "file": " -r -F"}.get(option.kind, " -x")
        if option.choices:
            value = f" -x -a {fish_quote(' '.join(option.choices))}"
        found.append(f"{names}{value if option.value else ''} -d {fish_quote(option.description)}")
    return found


def fish(program: Command) -> str:
    cases, completions = [], []

    def case(command: Command, words: list[str], action: str) -> None:
        if words:
            patterns = " ".join(fish_quote(f"{command.name} {word}") for word in words)
            cases.append(f"            case {patterns}\n                {action}")

    def complete(place: str, rest: str) -> None:
        condition = fish_quote(f'{function_name(program.words)}_in "{place}"')
        completions.append(f"complete -c {program.name} -n {condition} {rest}")

    for command in program.walk():
        case(command, option_names(command, valued=True), "set is_value true")
        case(command, subcommand_names(command), "set command $command' '$word")
        if command.argument_kind == "program":
            for pattern, action in (("--", "set command $command' --'"), ("-- *", "echo other; return"),
                                    ("-*", "continue"), ("*", "echo other; return")):
                case(command, [pattern], action)
            for place in (command.name, f"{command.name} --"):
                complete(place, "-a '(__fish_complete_command)'")
        for rest in fish_completions(command):
            complete(command.name, rest)
    return fill(FISH, program, CASES=cases, COMPLETIONS=completions)
