"""Tells real regressions from noise in pairs of Rust and Julia build logs.

The names here are the public surface. Every submodule is internal, and may change.
"""

from rundiff.engine import compare, parse
from rundiff.errors import LogError, RulesError, RundiffError
from rundiff.report import Confidence, Evidence, Finding, Report, Verdict
from rundiff.run import Cause, Diagnostic, Outcome, Run, TestResult
from rundiff.version import __version__

__all__ = [
    "Cause",
    "Confidence",
    "Diagnostic",
    "Evidence",
    "Finding",
    "LogError",
    "Outcome",
    "Report",
    "RulesError",
    "Run",
    "RundiffError",
    "TestResult",
    "Verdict",
    "__version__",
    "compare",
    "parse",
]
