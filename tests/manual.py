"""Reading the examples out of the manual's pages."""

import re
import shlex
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[1]


def page(path):
    return (PROJECT / path).read_text(encoding="utf-8")


def blocks(text, language):
    return re.findall(f"```{language}\n(.*?)```", text, re.DOTALL)


def commands(text, program):
    """The words after `program`, on each line of shell that starts with it."""
    lines = (shlex.split(line, comments=True) for block in blocks(text, "sh") for line in block.splitlines())
    return [words[1:] for words in lines if words[:1] == [program]]


def without_numbers(output):
    """The words of some output, in which every number and every ruled line is alike."""
    return re.sub("─+", "─", re.sub(r"\d+(\.\d+)?", "N", output)).split()
