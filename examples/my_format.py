"""A label format: one line of y;x for each point. Defining the class registers it."""

from facegp.io.labels import ImageFormat, make_landmarks


class RowColumn(ImageFormat):
    name = "yx"
    suffixes = (".yx",)

    def read(self, file):
        points = [[float(cell) for cell in line.split(";")][::-1] for line in file.lines()]
        return [file.face(make_landmarks(points), file.own_image())]

    def text(self, face, picture, faces):
        return "".join(f"{y:.3f};{x:.3f}\n" for x, y in face.visible_points())
