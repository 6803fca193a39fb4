"""A run's rows as its review report shows them."""

from facegp.io.labels import Row
from facegp.workflows.drawing import COLOURS
from facegp.workflows.report.page import Wording
from facegp.workflows.report.shortlist import Entry

REVIEW = Wording("facegp review", "confidence", "landmarks.csv", COLOURS)
ORDER = {status: place for place, status in enumerate(("error", "no_face", "review", "ok", "reference"))}


def entry_of(row: Row) -> Entry:
    # The points are a view, which would keep a whole window of a video in memory.
    points = None if row.points is None else row.points.copy()
    value = row.confidence if points is not None and row.confidence == row.confidence else None  # not NaN
    rank = ORDER[row.status], value or 0
    return Entry(row.image, row.frame, row.time, row.person, row.status, value, row.message, points, rank)
