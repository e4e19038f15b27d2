"""clang-format, clang-tidy, ruff and mypy."""

import linters
from suites import Tally

ORDER = 10


def run(slow: bool) -> Tally:
    return linters.lint(linters.find([]), analyze=slow)
