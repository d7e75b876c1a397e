"""The commands and long options that the program's --help lists, read apart from packaging/from_help."""

import functools
import re

from . import tools
from .packages import output_of


@functools.cache
def commands() -> list[str]:
    return re.findall(r"^  ([a-z]+) ", output_of(tools.BINARY, "--help").partition("Subcommands:")[2], re.MULTILINE)


@functools.cache
def options_of(command: str) -> set[str]:
    text = output_of(tools.BINARY, command, "--help").partition("Example")[0]
    return set(re.findall(r"^  (?:-\w, ?)?(--[a-z-]+)", text, re.MULTILINE))
