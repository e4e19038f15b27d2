#!/usr/bin/env python3
"""Holds docs/ordering.md to the source and the models. The arguments are the flaws with a test."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

MODELS = Path(__file__).resolve().parent
ROOT = MODELS.parents[1]

LABEL = re.compile(r"\bE\d+\b")
SECTION = re.compile(r"^### (E\d+)\b(.*?)(?=^#)", re.MULTILINE | re.DOTALL)
FLAWS_IN_SECTION = re.compile(r"^- Flaws?:(.*?)(?=^\S|\Z)", re.MULTILINE | re.DOTALL)
FLAWS_IN_MODEL = re.compile(r"^mtype = \{(.*?)\}", re.MULTILINE | re.DOTALL)


def names(pattern: re.Pattern[str], text: str) -> set[str]:
    return set(re.findall(r"\w+", " ".join(pattern.findall(text))))


def faults(tested: set[str]) -> Iterator[str]:
    page = (ROOT / "docs/ordering.md").read_text()
    sections = dict(SECTION.findall(page))
    for source in sorted((ROOT / "src").rglob("*.[ch]")):
        for label in sorted(names(LABEL, source.read_text()) - sections.keys()):
            yield f"{source.relative_to(ROOT)} uses {label}, which has no section on the page"
    for label, section in sections.items():
        flaws = names(FLAWS_IN_SECTION, section)
        if not flaws:
            yield f"the page names no flaw for {label}"
        for flaw in sorted(flaws - tested):
            yield f"the page names {flaw} for {label}, and meson.build has no test of it"
    for model in sorted(MODELS.glob("*.pml")):
        for flaw in sorted(names(FLAWS_IN_MODEL, model.read_text()) - tested):
            yield f"{model.name} has the flaw {flaw}, and meson.build has no test of it"
    for flaw in sorted(tested):
        if f"`{flaw}`" not in page:
            yield f"the page does not name the flaw {flaw}"


if __name__ == "__main__":
    sys.exit("\n".join(faults(set(sys.argv[1:]))) or 0)
