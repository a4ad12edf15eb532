"""What one log says: the records that parsers produce."""

from enum import StrEnum

from msgspec import Struct

MAX_QUOTE = 2000
"""Characters kept of one quoted line."""


class Outcome(StrEnum):
    PASSED = "passed"
    BUILD_FAILED = "build_failed"
    TEST_FAILED = "test_failed"
    KILLED = "killed"  # the runner stopped it at a limit
    UNKNOWN = "unknown"


class Cause(StrEnum):
    COMPILE_ERROR = "compile_error"
    ICE = "ice"
    CRASH = "crash"
    TEST_FAILURE = "test_failure"
    DEPENDENCY = "dependency"
    NETWORK = "network"
    DISK_FULL = "disk_full"
    OOM = "oom"
    TIMEOUT = "timeout"
    PORT_IN_USE = "port_in_use"
    FLAKY = "flaky"
    ENVIRONMENT = "environment"


class Level(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    ICE = "ice"


class Status(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    IGNORED = "ignored"


class Phase(StrEnum):
    BUILD = "build"  # resolving, compiling, linking; in Julia installing, precompiling, loading
    TEST = "test"


class Role(StrEnum):
    """What a passage is to its failure, which decides whether noise in it counts."""

    MESSAGE = "message"  # the failure in its own words: a tool's error, a panic, an exception, their causes
    OUTPUT = "output"  # what the failing test or script printed on the way
    CHILD = "child"  # what another process printed past the harness, while only this test failed
    VALUE = "value"  # a value that an assertion compared


class Step(Struct, frozen=True, kw_only=True):
    """A command or phase of the run. Lines count from 1 and include both ends."""

    name: str
    first_line: int
    last_line: int


class Diagnostic(Struct, frozen=True, kw_only=True, gc=False):
    """One message of a compiler or build tool, as it was printed."""

    level: Level
    code: str | None = None  # "E0283", a lint's name, or a Julia exception's type
    message: str
    file: str | None = None
    line: int | None = None
    column: int | None = None
    package: str | None = None  # its owner, where the log says
    text: str
    log_line: int


class TestResult(Struct, frozen=True, kw_only=True, gc=False):
    """A test, or in Julia a test set. `suite` and `name` identify it."""

    name: str
    suite: str | None = None
    status: Status
    message: str | None = None  # why it failed
    output: str | None = None  # what was printed for a failure
    log_line: int


class Suite(Struct, frozen=True, kw_only=True):
    """A test binary, a crate's doctests, or a top-level Julia test set."""

    name: str | None
    finished: bool  # it ran to its summary, so a test of it that is not listed as failed did not fail
    size: int | None = None  # how many tests it set out to run
    log_line: int


class Passage(Struct, frozen=True, gc=False):
    """Consecutive log lines that belong to a failure: never quoted source, a test's name or a stack frame."""

    role: Role
    log_line: int  # of its first line
    text: str


class Assertion(Struct, frozen=True, kw_only=True):
    expression: str | None = None
    left: str | None = None
    right: str | None = None


class CompilerPanic(Struct, frozen=True, kw_only=True):
    message: str
    place: str | None = None  # in the compiler's source
    query: str | None = None  # what the compiler was doing


class Failure(Struct, frozen=True, kw_only=True):
    """One thing that went wrong in a run: the unit that is matched across sides and judged."""

    cause: Cause  # what it is unless a rule finds noise in its passages; DEPENDENCY is left to the judge
    phase: Phase
    message: str  # its gist in a line or a few, with no place in it
    log_line: int
    quote: str  # that line of the log
    passages: tuple[Passage, ...] = ()
    diagnostic: Diagnostic | None = None
    test: TestResult | None = None  # for a crash or a time limit, the test that was running
    suite: str | None = None  # where no test is known
    site: str | None = None  # the source text that failed; tells apart the failures of one Julia test set
    detail: str | None = None  # what tells it from others with its message: "expected `u8`, found `i32`"
    file: str | None = None
    line: int | None = None
    package: str | None = None  # its owner, where the log says
    version: str | None = None
    in_dependency: bool = False
    assertion: Assertion | None = None
    panic: CompilerPanic | None = None
    reproduce: str | None = None  # a shell command, with names quoted


class Counts(Struct, frozen=True, kw_only=True):
    passed: int = 0
    failed: int = 0
    ignored: int = 0


class RunSummary(Struct, frozen=True, kw_only=True):
    """A run as a report shows it."""

    format: str
    package: str | None = None
    version: str | None = None
    toolchain: str | None = None
    outcome: Outcome
    truncated: bool = False
    errors: int = 0
    warnings: int = 0
    tests: Counts = Counts()


class Run(RunSummary, frozen=True, kw_only=True):
    """Everything that was read from one log."""

    ending: str  # how the run ended, to follow "The candidate": "passed 12 tests", "ends while it compiles"
    last_line: int
    built: bool = False  # all of the package compiled or loaded
    builds: int = 0  # how many builds it began
    complete: bool = False  # the log shows for certain that nothing more was to come
    job: str | None = None
    steps: tuple[Step, ...] = ()
    diagnostics: tuple[Diagnostic, ...] = ()
    suites: tuple[Suite, ...] = ()
    results: tuple[TestResult, ...] = ()
    failures: tuple[Failure, ...] = ()
    dependencies: dict[str, tuple[str, ...]] = {}
    text: bytes = b""  # the log without its envelope
