"""Writes the manual page and shell completion from the program's own --help, so that they cannot go stale."""
