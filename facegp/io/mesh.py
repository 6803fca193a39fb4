"""3D meshes as Wavefront OBJ files."""

from pathlib import Path

from torch import Tensor

from facegp.errors import InputError


def write_obj(path: str | Path, points: Tensor, triangles: Tensor) -> None:
    """Write points [N, 3] and the triangles [T, 3] that `triangulate` gives.

    Viewers take y to be up, so y is negated and each triangle reversed: the face stands upright, unmirrored,
    with its normals toward +z. Vertex k + 1 of the file is point k.
    """
    if points.ndim != 2 or points.shape[1] != 3 or not points.isfinite().all():
        raise InputError(f"{path} needs finite points [N, 3], got {list(points.shape)}")
    if triangles.ndim != 2 or triangles.shape[1] != 3 or ((triangles < 0) | (triangles >= len(points))).any():
        raise InputError(f"{path} needs triangles [T, 3] of the points 0 to {len(points) - 1}")
    vertices = [f"v {x:.7g} {-y:.7g} {z:.7g}\n" for x, y, z in points.tolist()]
    faces = [f"f {c} {b} {a}\n" for a, b, c in (triangles + 1).tolist()]
    try:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text("".join(vertices + faces))
    except OSError as error:
        raise InputError(f"cannot write {path} ({error.strerror}); choose another place") from None
