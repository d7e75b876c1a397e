"""relight(1)."""

from .help import Command, Option, Program


def escaped(text: str) -> str:
    """Roff would make hyphens of dashes, curl quotes, and obey a line that begins with a dot."""
    for plain, written in (("\\", r"\e"), ("-", r"\-"), ("'", r"\(aq"), ("`", r"\(ga"), ("~", r"\(ti")):
        text = text.replace(plain, written)
    return "\n".join(r"\&" + line for line in text.splitlines())


def item(option: Option) -> list[str]:
    names = ", ".join(rf"\fB{escaped(name)}\fR" for name in option.names)
    value = rf"\fI{escaped(option.value)}\fR" if option.value else ""
    return [".TP", f"{names} {value}".strip(), escaped(option.purpose)]


def section(command: Command) -> list[str]:
    heading = " ".join(["relight", command.name, *(argument.value for argument in command.arguments)])
    shown = command.arguments + [option for option in command.options if "--help" not in option.names]
    items = [line for option in shown for line in item(option)]
    example = [".PP", "Example:", ".RS", ".EX", escaped(command.example), ".EE", ".RE"]
    return [f".SS {heading}", escaped(command.purpose + "."), *items, *example]


def roff(program: Program) -> str:
    lines = [
        f'.TH RELIGHT 1 "" "relight {program.version}" "User Commands"',
        ".nh",
        ".ad l",
        ".SH NAME",
        rf"relight \- {escaped(program.purpose)}",
        ".SH SYNOPSIS",
        r"\fBrelight\fR \fICOMMAND\fR [\fIOPTION\fR]...",
        ".SH DESCRIPTION",
        r"Under the name \fBspark\-submit\fR, the program is \fBrelight submit\fR.",
        ".PP",
        escaped(program.footer),
        ".SH OPTIONS",
        *(line for option in program.options for line in item(option)),
        ".SH COMMANDS",
        *(line for command in program.commands for line in section(command)),
        ".SH SEE ALSO",
        r"The manual, which begins at \fIshare/doc/relight/README.md\fR under the prefix of the installation.",
    ]
    return "\n".join(lines) + "\n"
