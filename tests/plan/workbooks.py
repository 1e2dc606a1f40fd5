"""Workbooks for the official mixer, written from rows."""

import openpyxl

PARTS = ("pat", "mics", "nz", "qty")


def row(series, *requests):
    """A row of a sheet. A request is (pat, mics, nz, qty), or None to skip its number."""
    machine = "ToyCar" if series.startswith("C") else "ToyTrain"
    cells = {"No.": 1, "Folder": f"{machine}/{'normal' if series[1] == 'N' else 'anomaly'}", "FileID": series}
    for number, request in enumerate(requests):
        if request:
            cells |= {f"r{number}_{part}": value for part, value in zip(PARTS, request, strict=True)}
    return cells


def name(split, label="normal", role="source", section=0, machine="ToyCar", tail=""):
    folder = "train" if split == "train" else f"{role}_test"
    return f"{machine}/{folder}/section_{section:02}_{role}_{split}_{label}_????{tail}.wav"


def workbook(sheets, shuffle=False):
    book = openpyxl.Workbook()
    book.active.title = "Settings & Notes"
    book.active.append(["Settings", "Shuffle Normal"])
    book.active.append([None, shuffle])
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        columns = list(dict.fromkeys(column for cells in rows for column in cells))
        sheet.append(columns)
        for cells in rows:
            sheet.append([cells.get(column) for column in columns])
    return book
