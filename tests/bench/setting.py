"""What all benchmarks share: the tools, a scratch directory, and how long to run."""

from dataclasses import dataclass
from pathlib import Path

from workloads import Workload


@dataclass
class Setting:
    bin: Path
    test_tools: Path
    scratch: Path
    seconds: int
    rounds: int
    only: list[str]

    @property
    def session(self) -> Path:
        return self.scratch / "session"

    @property
    def perf_data(self) -> Path:
        return self.scratch / "perf.data"

    @property
    def perf(self) -> list[str]:
        """perf, with its cache of binaries in the scratch directory."""
        return ["perf", "--buildid-dir", str(self.scratch / "perf-cache")]

    def wants(self, name: str) -> bool:
        return not self.only or name in self.only

    def choose(self, workloads: list[Workload]) -> list[Workload]:
        return [each for each in workloads if self.wants(each.name)]
