"""The manual page and shell completion that are written from --help, in the real man, Bash and Zsh."""

import os
import pty
import re
import select
import subprocess
import unittest

from tests.support import tools
from tests.support.help import commands, options_of
from tests.support.packages import output_of, scratch_folder
from tests.support.plane import stop, wait_for


def setUpModule():
    global SHARE
    SHARE = scratch_folder() / "share"
    output_of("cmake", "--install", tools.BINARY.parent, "--prefix", SHARE.parent)


class ManualPage(unittest.TestCase):
    def test_it_has_every_option_under_its_command_and_formats_cleanly(self):
        environment = {"PATH": os.environ["PATH"], "MANPATH": str(SHARE / "man"), "MANWIDTH": "120"}
        shown = subprocess.run(["man", "--warnings", "relight"], env=environment, capture_output=True, text=True)
        self.assertEqual((shown.returncode, shown.stderr), (0, ""))
        _, *parts = re.split(r"^   relight ([a-z]+).*\n", shown.stdout, flags=re.MULTILINE)
        sections = dict(zip(parts[::2], parts[1::2], strict=True))
        self.assertIn("serve", commands())
        self.assertEqual(list(sections), commands())
        for command, text in sections.items():
            listed = set(re.findall(r"^ {7}(?:-\w, )?(--[a-z-]+)", text, re.MULTILINE))
            self.assertLessEqual(options_of(command) - {"--help"}, listed)
            self.assertRegex(text, rf"Example:\n(.*\n)*? +relight {command}")


class Completion:
    """Types into an interactive shell, in which `relight` only says what it was given."""

    def completed(self, typed):
        os.write(self.terminal, f"relight {typed}\n".encode())
        screen = bytearray()

        def answer():
            if select.select([self.terminal], [], [], 0)[0]:
                screen.extend(os.read(self.terminal, 65536))
            return re.search(rb"GIVEN<(.*)>", screen)

        found = wait_for(answer, 60, 0.01)
        self.assertTrue(found, screen)
        return found[1].decode()

    def setUp(self):
        home = scratch_folder()
        (home / "jobs.db").touch()
        (home / self.start_file).write_text(self.start.format(share=SHARE) + '\nrelight() { echo "GIVEN<$*>"; }\n')
        self.terminal, far_end = pty.openpty()
        self.addCleanup(os.close, self.terminal)
        environment = {"PATH": os.environ["PATH"], "HOME": str(home), "TERM": "xterm", "PS1": "READY"}
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), far_end)
        self.addCleanup(
            stop, subprocess.Popen(self.shell, cwd=home, env=environment, start_new_session=True, **streams)
        )
        os.close(far_end)

    def test_commands_options_and_values(self):
        for typed, expected in (
            ("hist\t", "history"),
            ("serve --probe-l\t", "serve --probe-listen"),
            ("submit --driver-mem\t", "submit --driver-memory"),
            ("status --probe-l\t", "status --probe-l"),
            ("recover --repair or\t", "recover --repair orphans"),
            ("serve --log-format=j\t", "serve --log-format=json"),
            ("status x -o j\t", "status x -o json"),
            ("wait --journal jo\t", "wait --journal jobs.db"),
        ):
            with self.subTest(typed):
                self.assertEqual(self.completed(typed).rstrip("="), expected)


class Bash(Completion, unittest.TestCase):
    shell = ["bash", "-i"]
    start_file, start = ".bashrc", "source {share}/bash-completion/completions/relight"


class Zsh(Completion, unittest.TestCase):
    shell = ["zsh", "-i"]
    start_file, start = ".zshrc", "fpath+=({share}/zsh/site-functions); autoload compinit; compinit -u"
