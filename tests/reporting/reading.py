"""Write a report, and read its parts without a browser."""

import base64
import html
import io
import re

import soundfile

from toyadmos2_builder import report


def written(benchmark, out=None, **options):
    return report(benchmark, out, **options).read_text(encoding="utf-8")


def section(page, name):
    return re.search(rf'(?s)<section id="{name}".*?</section>', page)[0]


def text(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def sounds(page):
    """Each sample's title, clip name and samples."""
    pattern = r'(?s)<figcaption>(.*?)\s*<small>.*?src="data:audio/wav;base64,([^"]*)".*?<small>(.*?)</small>'
    for title, sound, name in re.findall(pattern, section(page, "listen")):
        yield title, name, soundfile.read(io.BytesIO(base64.b64decode(sound)))[0]


def rows(markup):
    """The text of each cell, for each row of a table."""
    return [list(map(text, re.findall(r"(?s)<t[hd]\b.*?</t[hd]>", row))) for row in markup.split("<tr")[1:]]


def scores_heard(page):
    """For each domain under Listen: its text, and each sample's title with its SNR and its score."""
    for domain in section(page, "listen").split("<details")[1:]:
        found = re.findall(r"(?s)<figcaption>(.*?)\s*<small>(.*?) ·.*?score ([^,]*),", domain)
        yield text(domain), {title: (snr, float(score)) for title, snr, score in found}
