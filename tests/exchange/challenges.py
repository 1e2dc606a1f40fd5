"""A challenge of two machines, of which `Fan` is evaluated blind and has hidden attributes."""

import zipfile

from tests.exchange.publishing import CREDITS, open_spec

MACHINES = ("Pump", "Fan")
SOURCES = [{"paths": "**", "licence": "CC0-1.0", "credit": "The lab", "redistribute": True}]


def challenge_spec(**top_level):
    stated = {
        "machines": MACHINES,
        "mix": {"snr_db": [0]},
        "baseline": {"detector": "knn"},
        "challenge": {"evaluation": ["Fan"], "hide_attributes": ["Fan"]},
        "publish": {**CREDITS, "sources": SOURCES},
    }
    return open_spec(**stated | top_level)


def members(folder):
    """The files in a folder's zips, by their paths."""
    found = {}
    for file in folder.glob("*.zip"):
        with zipfile.ZipFile(file) as archive:
            found |= {name: archive.read(name) for name in archive.namelist()}
    return found
