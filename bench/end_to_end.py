"""Measures the figures of docs/performance.md against a real API server, and exits with 1 if a goal is missed."""

import argparse
import sys
from collections.abc import Callable

from tests.support.plane import Plane

from .fleet import backlog, churn, fleet, queue
from .growth import drivers, executors, finishing, large_journal, recovery
from .peers import daemon, daemon_with_callers, submit
from .reaction import cluster_status, takeover

Measure = Callable[[Plane], bool]
MEASURES: list[Measure] = [
    submit,
    daemon,
    daemon_with_callers,
    backlog,
    fleet,
    churn,
    queue,
    takeover,
    cluster_status,
    recovery,
    large_journal,
    drivers,
    executors,
    finishing,
]


def meets_its_goal(measure: Measure) -> bool:
    """On a control plane of its own, since what one measure leaves behind would slow the next."""
    with Plane(collector=measure in (cluster_status, queue)) as plane:
        return measure(plane)


def main() -> int:
    by_name = {measure.__name__: measure for measure in MEASURES}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=by_name, default=list(by_name))
    missed = [name for name in parser.parse_args().only if not meets_its_goal(by_name[name])]
    if missed:
        print(f"missed the goal of: {', '.join(missed)}")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
