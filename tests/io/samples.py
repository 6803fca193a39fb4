"""The same three points on a.jpg, 120 pixels wide and 90 high, typed out in every text format."""

import json

POINTS = [[12, 9], [60, 45], [30, 72]]

_GROUP = {
    "labels": [{"label": "all", "mask": [0, 1, 2]}],
    "landmarks": {"points": [[9, 12], [45, 60], [72, 30]], "connectivity": [[0, 1]]},
}
_COCO = {
    "images": [{"id": 7, "file_name": "a.jpg", "width": 120, "height": 90}],
    "annotations": [
        {"id": 1, "image_id": 7, "category_id": 1, "keypoints": [12, 9, 2, 60, 45, 1, 30, 72, 2]}
    ],
    "categories": [{"id": 1, "name": "face", "keypoints": ["a", "b", "c"], "skeleton": [[1, 2]]}],
}


def _cvat(parent, shapes):
    labels = "".join(f"<label><name>{name}</name>{parent}</label>\n" for name in ("tip", "eye", "chin"))
    meta = f"<meta><task><labels>\n{labels}</labels></task></meta>"
    return f'<annotations>\n{meta}\n<image id="0" name="a.jpg">\n{shapes}</image>\n</annotations>\n'


_SHUFFLED = (
    '<points label="chin" points="30,72"/>\n<points label="tip" points="12,9"/>\n'
    '<points label="eye" occluded="1" points="60,45"/>\n'
)

SAMPLES = {
    "pts": ("a.pts", "version: 1\nn_points:  3\n{\n13 10\n61 46\n31 73\n}\n"),
    "ljson 2": ("a.ljson", json.dumps({"version": 2, **_GROUP}, indent=1)),
    "ljson 3": ("a.json", json.dumps({"version": 3, "groups": {"face": _GROUP}}, indent=1)),
    "asf": (
        "a.asf",
        "# points\n3\n0 4 0.1 0.1 0 0 1 0 0 0\n0 4 0.5 0.5 1 0 2\n0 4 0.25 0.8 2 1 2\n# image\na.jpg\n",
    ),
    "tem": ("a.tem", "3\n12\t9\n60\t45\n30\t72\n1\n0\n2\n0 1\n"),
    "imglab": (
        "set.xml",
        "<dataset>\n<images>\n<image file='a.jpg'>\n<box top='9' left='12' width='49' height='64'>\n"
        "<part name='00' x='12' y='9'/>\n<part name='02' x='30' y='72'/>\n<part name='01' x='60' y='45'/>\n"
        "</box>\n</image>\n</images>\n</dataset>\n",
    ),
    "coco": ("set.json", json.dumps(_COCO, indent=1)),
    "cvat skeleton": (
        "set.xml",
        _cvat("<parent>face</parent>", f'<skeleton label="face">{_SHUFFLED}</skeleton>'),
    ),
    "cvat lone points": ("set.xml", _cvat("", _SHUFFLED)),
    "cvat list": ("set.xml", _cvat("", '<points label="tip" points="12,9;60,45;30,72"/>')),
    "tps": ("set.tps", "LM=3\n12 81\n60 45\n30 18\nIMAGE=a.jpg\nID=0\nSCALE=0.1\n"),
    "yolo": ("a.txt", "0 0.3 0.45 0.4 0.7 0.1 0.1 2 0.5 0.5 2 0.25 0.8 2\n"),
    "csv": (
        "set.csv",
        "image,status,x0,y0,x1,y1,x2,y2\na.jpg,ok,12,9,60,45,30,72\na.jpg,review,1,1,2,2,3,3\n",
    ),
    "muct": ("set.csv", "name,tag,x00,y00,x01,y01,x02,y02\na,0000,12,9,60,45,30,72\n"),
    "wflw": ("set.txt", "12 9 60 45 30 72 " + "1 " * 190 + "0 0 99 89 0 0 0 0 0 0 a.jpg\n"),
    "openface": ("a.csv", "face, x_0, x_1, x_2, y_0, y_1, y_2, X_0\n0, 12, 60, 30, 9, 45, 72, -5\n"),
    "table": ("a.txt", "12 9\n60 45\n30 72\n"),
    "table with a header": ("a.csv", "name,x,y\ntip,12,9\neye,60,45\nchin,30,72\n"),
}
