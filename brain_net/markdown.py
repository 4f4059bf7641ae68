"""Set others' text as code, so that GitHub makes no link, image, mention or HTML of it."""

import re


def code_span(line: str) -> str:
    ticks, space = _fence(line, 1), " " if "`" in line else ""
    return f"{ticks}{space}{line}{space}{ticks}"


def code_block(text: str) -> str:
    fence = _fence(text, 3)
    return f"{fence}text\n{text}\n{fence}"


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
