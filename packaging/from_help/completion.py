"""Completion of commands, options and their values, for Bash and Zsh."""

import re
import shlex

from .help import Option, Program

BASH = """\
# Bash completion for relight, written from its --help.
_relight() {{
  local current=${{COMP_WORDS[COMP_CWORD]}} previous=${{COMP_WORDS[COMP_CWORD-1]}} words=
  # Bash splits --option=value into three words.
  [[ $current == = ]] && current=
  [[ $previous == = ]] && previous=${{COMP_WORDS[COMP_CWORD-2]}}
  if ((COMP_CWORD == 1)); then
    words={first}
  else
    case "${{COMP_WORDS[1]}} $previous" in
{cases}
    esac
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}}
complete -F _relight relight
"""

ZSH = """\
#compdef relight
# Zsh completion for relight, written from its --help.
if ((CURRENT == 2)); then
  local -a commands=({commands})
  _describe command commands
  return
fi
shift words
((CURRENT--))
case $words[1] in
{cases}
esac
"""


def long_names(options: list[Option]) -> list[str]:
    return [name for option in options for name in option.names if name.startswith("--")]


def bash(program: Program) -> str:
    def offer(words: list[str]) -> str:
        return "words=" + shlex.quote(" ".join(words))

    cases = []
    for command in program.commands:
        for option in filter(lambda option: option.value, command.options):
            pattern = " | ".join(shlex.quote(f"{command.name} {name}") for name in option.names)
            cases.append(f"{pattern}) {'compopt -o default' if option.value == 'FILE' else offer(option.choices)} ;;")
        options = offer(long_names(command.options))
        if any(argument.value == "FILE" for argument in command.arguments):
            options = f"if [[ $current == -* ]]; then {options}; else compopt -o default; fi"
        cases.append(f"'{command.name} '*) {options} ;;")
    first = [command.name for command in program.commands] + long_names(program.options)
    return BASH.format(first=shlex.quote(" ".join(first)), cases="\n".join(f"      {case}" for case in cases))


def zsh(program: Program) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"[][:\\]", r"\\\g<0>", text)

    def value_of(option: Option) -> str:
        action = "_files" if option.value == "FILE" else f"({' '.join(option.choices)})" if option.choices else " "
        return f":{escaped(option.value)}:{action}" if option.value else ""

    def specification(name: str, option: Option) -> str:
        joinable = "=" if option.value and name.startswith("--") else ""
        return f"*{name}{joinable}[{escaped(option.purpose)}]{value_of(option)}"

    cases = []
    for command in program.commands:
        specifications = [specification(name, option) for option in command.options for name in option.names]
        specifications += [value_of(argument) for argument in command.arguments]
        listed = " \\\n    ".join(map(shlex.quote, specifications))
        cases.append(f"  {command.name}) _arguments \\\n    {listed} ;;")
    commands = shlex.join(f"{command.name}:{command.purpose}" for command in program.commands)
    return ZSH.format(commands=commands, cases="\n".join(cases))
