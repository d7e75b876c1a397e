"""Reads the commands and their options from what `--help` prints."""

import re
import subprocess
import textwrap
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Option:
    names: list[str]  # empty for a positional argument
    value: str  # such as FILE; empty for a flag
    choices: list[str]
    purpose: str


@dataclass
class Command:
    name: str
    purpose: str
    arguments: list[Option]
    options: list[Option]
    example: str


@dataclass
class Program:
    version: str
    purpose: str
    options: list[Option]
    commands: list[Command]
    footer: str


def entries(text: str, heading: str) -> list[tuple[str, str]]:
    """The two columns under each heading that matches. A long first column pushes the second to the next line."""
    found = []
    for section in re.findall(rf"^(?:{heading}):\n((?:  .*\n)+)", text, re.MULTILINE):
        for entry in re.split(r"\n(?=  \S)", section):
            first, *rest = re.split(r"\s{2,}", entry.strip())
            found.append((first, " ".join(rest)))
    return found


def read_option(syntax: str, purpose: str) -> Option:
    """From the likes of `-o,--output TEXT:{text,json} Needs: --other` and `-c, --conf KEY=VALUE`."""
    words = re.split(r" (?:Needs|Excludes|REQUIRED)\b", syntax)[0].replace(", -", ",-").split()
    if not words[0].startswith("-"):
        return Option([], words[0], [], purpose)
    value = words[1] if len(words) > 1 else ""
    if listed := re.search(r"\{(.*)\}", value):
        return Option(words[0].split(","), listed[1].replace(",", "|"), listed[1].split(","), purpose)
    return Option(words[0].split(","), value, [value] if value.islower() else [], purpose)


def options_in(text: str) -> list[Option]:
    found = [read_option(*entry) for entry in entries(text, r"(?!Subcommands|Positionals|Example)\S.*")]
    if not found or not all(option.names for option in found):
        raise ValueError(f"cannot read the options in this help:\n{text}")
    return found


def read_program(program: Path) -> Program:
    def ask(*words: str) -> str:
        return subprocess.run([program, *words], check=True, stdout=subprocess.PIPE, text=True).stdout

    def read_command(name: str, purpose: str) -> Command:
        text = ask(name, "--help")
        example = re.split(r"^Examples?:\n", text, flags=re.MULTILINE)[1]
        arguments = [read_option(*entry) for entry in entries(text, "Positionals")]
        return Command(name, purpose, arguments, options_in(text), textwrap.dedent(example).strip())

    top = ask("--help")
    return Program(
        version=ask("--version").split()[-1],
        purpose=top.splitlines()[0],
        options=options_in(top),
        commands=[read_command(*entry) for entry in entries(top, "Subcommands")],
        footer=top.strip().split("\n\n")[-1],
    )
