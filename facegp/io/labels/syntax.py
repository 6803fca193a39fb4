"""Rows of numbers, JSON and XML, read within the limits and written so that text stays text."""

import csv
import json
import re
from collections.abc import Sequence
from typing import IO, Any
from xml.etree.ElementTree import Element, TreeBuilder, XMLParser
from xml.sax.saxutils import escape

import numpy as np

from facegp.io.labels.face import check_count
from facegp.io.labels.source import LabelFile
from facegp.io.limits import MAX_NESTING
from facegp.io.tables import parse_number

DECIMALS = 5
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_XML_ESCAPES = {'"': "&quot;", "\n": "&#10;", "\r": "&#13;", "\t": "&#9;"}


def fields(line: str) -> list[str]:
    """A line's fields. Commas separate only where nothing else does, as they may be decimal marks."""
    words = line.split()
    if ";" in line or "|" in line:
        cells = re.split("[;|]", line)
    elif len(words) > 1 and not any(word.endswith(",") or word.startswith(",") for word in words):
        cells = words
    else:
        cells = next(csv.reader([line], skipinitialspace=True))
    cells = [cell.strip(' \t"') for cell in cells]
    while len(cells) > 2 and not cells[-1]:  # a spreadsheet's unused columns
        cells.pop()
    return cells


def numbers(line: str) -> list[float]:
    return [parse_number(cell) for cell in fields(line)]


def parse_count(text: str) -> int:
    digits = text.strip(' \t,;"')
    if not re.fullmatch("[0-9]{1,9}", digits):
        raise ValueError(f"{text[:40]!r} is not a count")
    return int(digits)


def parse_pairs(lines: Sequence[str], count: int) -> np.ndarray:
    """Exactly `count` lines of x and y, as [count, 2]."""
    if len(lines) != check_count(count):
        raise ValueError(f"it announces {count} points but has {len(lines)}")
    rows = [numbers(line) for line in lines]
    for line, row in zip(lines, rows, strict=True):
        if len(row) != 2:
            raise ValueError(f"{line[:40]!r} is not an x and a y")
    return np.array(rows)


def rounded(points: np.ndarray, decimals: int = DECIMALS) -> list:
    return (points.round(decimals) + 0.0).tolist()  # adding zero turns -0.0 into 0.0


def pair_lines(points: np.ndarray, separator: str = " ") -> str:
    return "".join(f"{x}{separator}{y}\n" for x, y in rounded(points))


def read_json(file: LabelFile) -> Any:
    with file.open() as stream:
        text = stream.read()
    brackets = re.sub(r'"(?:[^"\\]++|\\.?)*+"?|[^"\[\]{}]+', "", text)
    opens = np.isin(np.frombuffer(brackets.encode(), np.uint8), list(b"[{"))
    if np.where(opens, np.int32(1), np.int32(-1)).cumsum(dtype=np.int32).max(initial=0) > MAX_NESTING:
        raise ValueError(f"it is over the limit of {MAX_NESTING} nested brackets")
    return json.loads(text)


def read_xml(stream: IO[bytes], root_tag: str, encoding: str | None = None) -> Element:
    parser = XMLParser(target=_LimitedTree(), encoding=encoding)
    while chunk := stream.read(2**16):
        parser.feed(chunk)
    root = parser.close()
    if root.tag != root_tag:
        raise ValueError(f"its root is <{root.tag[:40]}>, not <{root_tag}>")
    return root


def xml_text(value: object) -> str:
    """Safe between tags and between double quotes. What XML cannot hold at all becomes U+FFFD."""
    return escape(_NOT_XML.sub("\ufffd", str(value)), _XML_ESCAPES)


def xml_attributes(**values: object) -> str:
    return " ".join(f'{key}="{xml_text(value)}"' for key, value in values.items() if value is not None)


class _LimitedTree(TreeBuilder):
    depth = 0

    def start(self, tag: str, attrs: dict[str, str], /) -> Element:
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise ValueError(f"it is over the limit of {MAX_NESTING} nested elements")
        return super().start(tag, attrs)

    def end(self, tag: str, /) -> Element:
        self.depth -= 1
        return super().end(tag)

    def doctype(self, *_: str) -> None:
        raise ValueError("it has a DOCTYPE, whose entities could expand without limit")
