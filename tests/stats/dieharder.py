"""Pipes the streams into dieharder, one process for each test and stream."""

import fcntl
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field

import samebits as sb

from .devices import CORES
from .markdown import row
from .streams import STREAMS, WORDS

ASSESSMENTS = ("PASSED", "WEAK", "FAILED")
MULTIPLES = (2, 4, 8)

# The runs of `dieharder -a` as (test, ntuple), roughly cheapest first. Tests 5, 6, 7 and 14 are
# left out, since dieharder itself calls them suspect or unusable.
BATTERY = [
    *((test, 0) for test in (100, 15, 8, 11, 0, 4, 10, 9, 204, 12, 16, 3, 101, 206, 209, 205)),
    *((202, size) for size in range(2, 6)),
    *((test, 0) for test in (1, 13, 207, 208, 102)),
    *((200, size) for size in range(1, 13)),
    *((201, size) for size in range(2, 6)),
    (2, 0),
    *((203, lag) for lag in range(8)),
    (17, 0),
    *((203, lag) for lag in range(8, 33)),
]


@dataclass
class Outcome:
    stream: str
    test: int
    ntuple: int
    first: list[str] = field(default_factory=list)  # Empty if the test did not finish.
    final: list[str] = field(default_factory=list)

    def name(self) -> str:
        return f"-d {self.test}" + (f" -n {self.ntuple}" if self.ntuple else "")


@dataclass(frozen=True)
class Dieharder:
    command: str
    seed: int
    deadline: float

    def assess(self, job: Outcome, multiple: int) -> list[str]:
        """The assessment of each of a test's results; none if it does not finish."""
        if time.monotonic() >= self.deadline:
            return []
        arguments = [self.command, "-g", "200", "-m", str(multiple), *job.name().split()]
        with tempfile.TemporaryFile("w+") as log:
            with subprocess.Popen(
                arguments, bufsize=0, stdin=subprocess.PIPE, stdout=log, stderr=log
            ) as process:
                if not self.feed(process, job):
                    return []
            log.seek(0)
            output = log.read()
        last_cells = (line.rpartition("|")[2].strip() for line in output.splitlines())
        found = [cell for cell in last_cells if cell in ASSESSMENTS]
        if process.returncode or not found:
            print(f"{' '.join(arguments)} broke off:\n{output}", file=sys.stderr)
            return []
        return found

    def feed(self, process: subprocess.Popen[bytes], job: Outcome) -> bool:
        """Returns whether the process ended by itself."""
        assert process.stdin
        with suppress(OSError):  # A larger pipe only saves time.
            fcntl.fcntl(process.stdin, fcntl.F_SETPIPE_SZ, 4 * WORDS)
        with suppress(BrokenPipeError):
            for words in STREAMS[job.stream](sb.key(self.seed, 100 * job.test + job.ntuple)):
                if time.monotonic() >= self.deadline:
                    process.kill()
                    return False
                unsent = words.data.cast("B")
                while unsent:
                    unsent = unsent[process.stdin.write(unsent) :]
        return True

    def resolve(self, job: Outcome) -> Outcome:
        """One result in 100 is WEAK by chance. More samples of the same stream tell which."""
        job.first = job.final = self.assess(job, 1)
        for multiple in MULTIPLES:
            if "WEAK" not in job.final or not (again := self.assess(job, multiple)):
                break
            job.final = [
                new if old == "WEAK" or new == "FAILED" else old
                for old, new in zip(job.final, again, strict=True)
            ]
        if job.final:
            print(job.stream, job.name(), dict(Counter(job.final)), file=sys.stderr, flush=True)
        return job


def summary(stream: str, jobs: list[Outcome]) -> str:
    final = Counter(result for job in jobs for result in job.final)
    finished = f"{sum(bool(job.final) for job in jobs)} of {len(jobs)}"
    weak_at_first = sum(job.first.count("WEAK") for job in jobs)
    return row(stream, finished, *(final[word] for word in ASSESSMENTS), weak_at_first)


def battery(
    command: str, tests: list[int], seconds: float, seed: int
) -> Iterator[tuple[str, bool]]:
    """Yields the lines of a report, each with whether it is free of failures."""
    start = time.monotonic()
    jobs = [Outcome(s, *run) for run in BATTERY if not tests or run[0] in tests for s in STREAMS]
    with ThreadPoolExecutor(CORES) as pool:
        list(pool.map(Dieharder(command, seed, start + seconds).resolve, jobs))
    by_stream = {stream: [job for job in jobs if job.stream == stream] for stream in STREAMS}
    yield row("stream", "runs finished", *ASSESSMENTS, "WEAK at first"), True
    yield row(*["---"] * 6), True
    for stream, own in by_stream.items():
        yield summary(stream, own), any(job.final for job in own)
    yield f"\nSeed {seed}, in {time.monotonic() - start:.0f} s on {CORES} cores.", True
    for stream, own in by_stream.items():
        for word in ("FAILED", "WEAK"):
            if names := [job.name() for job in own if word in job.final]:
                yield f"\n{word} on the {stream} stream: {', '.join(names)}.", word == "WEAK"
        if names := [job.name() for job in own if not job.final]:
            yield f"\nNot finished on the {stream} stream: {', '.join(names)}.", True
