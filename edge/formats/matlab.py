from pathlib import Path

from scipy.io import loadmat

from edge.formats import cwru
from edge.formats.contents import Contents, Unreadable


def read(path: Path) -> Contents:
    contents = cwru.recognise(loadmat(path))
    if contents is None:
        raise Unreadable("not a CWRU record")
    return contents
