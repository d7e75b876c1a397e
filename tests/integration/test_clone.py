"""What a newcomer does with the last commit: clone, build, install and submit. After a build, ccache makes it quick."""

import shutil

from tests.support import tools
from tests.support.bench import BenchTest
from tests.support.packages import output_of


class Clone(BenchTest):
    def test_a_build_from_a_clone_submits_once_it_is_installed(self):
        clone, prefix = self.bench.dir / "clone", self.bench.dir / "a prefix"
        output_of("git", "clone", tools.ROOT.as_uri(), clone)
        output_of("./dev", "build", cwd=clone)
        output_of("cmake", "--install", "build", "--prefix", prefix, cwd=clone)
        self.assertEqual(output_of("git", "status", "--porcelain", cwd=clone), "")
        shutil.rmtree(clone)

        self.bench.binary = prefix / "libexec/relight/spark-submit"
        self.bench.ok(*self.bench.arguments())
        self.bench.expect_complete()
        self.bench.binary = prefix / "bin/relight"
        self.bench.expect_state("released")
