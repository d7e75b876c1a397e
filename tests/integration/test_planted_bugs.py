"""Planting the bugs takes long, so the ordinary run only checks that each still has its place."""

import unittest

from tests.sim import planted_bugs


class Places(unittest.TestCase):
    def test_each_bug_changes_its_file(self):
        for bug in planted_bugs.bugs():
            source = (planted_bugs.ROOT / bug["file"]).read_text()
            self.assertNotEqual(planted_bugs.planted(bug, source), source, bug["name"])
