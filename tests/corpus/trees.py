"""Tiny corpus folders and archives."""

import zipfile

from tests.builders import hum, write_sound


def sounds(root, *paths):
    for path in paths:
        write_sound(root / path, hum(path, 0.01))
    return root


def empty_files(root, *paths):
    for path in paths:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).touch()
    return root


def zip_folder(folder, archive, prefix=""):
    archive.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as opened:
        for file in sorted(folder.rglob("*")):
            opened.write(file, prefix + file.relative_to(folder).as_posix())
