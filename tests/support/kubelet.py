"""What a real kubelet wrote in each scenario of tests/node/test_outcomes.py, which records it."""

import json

from . import tools
from .plane import Json

RECORDINGS = tools.ROOT / "tests/fixtures/kubelet"


def recorded(scenario: str) -> tuple[list[Json], list[Json]]:
    """Its warning Events, and the copies of its pod."""
    events, *changes = map(json.loads, (RECORDINGS / f"{scenario}.jsonl").read_text().splitlines())
    return events["items"], [change["object"] for change in changes]
