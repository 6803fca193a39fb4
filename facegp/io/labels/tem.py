"""WebMorph's and Psychomorph's `.tem`: points, then the lines that join them."""

from facegp.io.labels.base import ImageFormat
from facegp.io.labels.face import Face, Lines, check_indices, make_landmarks
from facegp.io.labels.source import LabelFile
from facegp.io.labels.spool import FaceSet, Picture
from facegp.io.labels.syntax import pair_lines, parse_count, parse_pairs


class Tem(ImageFormat):
    name = "tem"
    suffixes = (".tem",)
    layout = "a count, that many rows of x y, then a count of lines and the lines"

    def read(self, file: LabelFile) -> list[Face]:
        first, *rest = file.lines() or [""]
        count = parse_count(first)
        landmarks = make_landmarks(parse_pairs(rest[:count], count))
        lines, closed = _read_lines(rest[count:], count)
        return [file.face(landmarks, file.own_image(), lines=lines, closed_lines=closed)]

    def text(self, face: Face, picture: Picture, faces: FaceSet) -> str:
        lines = "".join(
            f"{int(number in face.closed_lines)}\n{len(line)}\n{' '.join(map(str, line))}\n"
            for number, line in enumerate(face.lines)
        )
        points = pair_lines(face.placed_points(), "\t")
        return f"{face.landmarks.size}\n{points}{len(face.lines)}\n{lines}"


def _read_lines(rows: list[str], points: int) -> tuple[Lines, tuple[int, ...]]:
    """The lines, and which are flagged as closed. Each is a flag, a length and that many points."""
    if not rows:
        return (), ()
    if len(rows[0].split()) > 1:
        raise ValueError(f"it has more than the {points} points that it announces")
    count, *values = [parse_count(word) for row in rows for word in row.split()]
    lines, closed, start = [], [], 0
    for number in range(count):
        if start + 2 > len(values) or start + 2 + values[start + 1] > len(values):
            raise ValueError(f"it announces {count} lines but has {number}")
        flag, length = values[start : start + 2]
        lines.append(check_indices(values[start + 2 : start + 2 + length], points))
        closed += [number] if flag else []
        start += 2 + length
    return tuple(lines), tuple(closed)
