"""Servers and records as users type them. These are functions of text alone, so real hosts may be named."""

import pytest

from toyadmos2_builder.exchange.zenodo.address import SANDBOX, ZENODO, ZenodoError, chosen_server, parse_record
from toyadmos2_builder.exchange.zenodo.connection import read_token


@pytest.mark.parametrize(
    "text",
    [
        4580270,
        " 4580270\n",
        "10.5281/zenodo.4580270",
        "DOI: 10.5281/ZENODO.4580270",
        "https://doi.org/10.5281/zenodo.4580270",
        "http://dx.doi.org/10.5281%2Fzenodo.4580270",
        "https://zenodo.org/doi/10.5281/zenodo.4580270",
        "zenodo.org/record/4580270#.YEc",
        "http://www.zenodo.org/records/4580270/files/a.zip?download=1",
        "https://zenodo.org/api/records/4580270",
        "https://zenodo.org/uploads/4580270",
    ],
)
def test_every_spelling_names_the_same_record(text):
    assert parse_record(text) == (ZENODO, "4580270")


def test_a_record_is_looked_up_on_its_own_server():
    other = "https://data.example/repo"
    assert parse_record("10.5072/zenodo.7") == parse_record("7", SANDBOX) == (SANDBOX, "7")
    assert parse_record(f"{other}/records/abcde-12345") == (other, "abcde-12345")
    assert parse_record("10.1234/abcde-12345", other) == (other, "abcde-12345")


@pytest.mark.parametrize(
    ("text", "server", "message"),
    [
        ("10.1234/abcde-12345", None, "not a DOI of Zenodo"),
        ("10.5072/zenodo.7", ZENODO, "is on https://sandbox"),
        ("https://data.example/records/7", ZENODO, "is on https://data.example"),
        ("../user/records", None, "names no record"),
        ("", None, "names no record"),
    ],
)
def test_a_record_that_cannot_be_placed_is_refused(text, server, message):
    with pytest.raises(ZenodoError, match=message):
        parse_record(text, server)


def test_a_server_has_one_spelling():
    spellings = ("https://Data.Example:443/", "data.example", "https://data.example/api/")
    assert {chosen_server(text, False) for text in spellings} == {"https://data.example"}
    assert chosen_server("http://[::1]:5000", False) == "http://[::1]:5000"
    assert chosen_server(None, True) == SANDBOX


@pytest.mark.parametrize(
    "text", ["https://me:hush@a.example", "https://a.example?token=hush", "ftp://hush", "h:ush", ""]
)
def test_a_server_with_secrets_in_it_is_refused_without_showing_them(text):
    with pytest.raises(ZenodoError, match="not a plain URL") as caught:
        chosen_server(text, False)
    assert "hush" not in str(caught.value)


@pytest.mark.parametrize("server", [ZENODO, "http://localhost:5000", "http://127.0.0.1", "http://[::1]:80"])
def test_a_token_loses_its_stray_line_end(server, monkeypatch):
    monkeypatch.setenv("ZENODO_TOKEN", " hush\r\n")
    assert read_token(server) == "hush"


@pytest.mark.parametrize(
    ("token", "server", "message"),
    [
        ("hush", "http://data.example", "not encrypted"),
        ("hush", "http://127.0.0.1.data.example", "not encrypted"),
        ("hush\nhush", ZENODO, "line breaks"),
        ("hush\N{EN DASH}", ZENODO, "other characters"),
        ("\n", ZENODO, "is not set"),
    ],
)
def test_a_token_that_cannot_be_sent_safely_is_not_shown(token, server, message, monkeypatch):
    monkeypatch.setenv("ZENODO_TOKEN", token)
    with pytest.raises(ZenodoError, match=message) as caught:
        read_token(server)
    assert "hush" not in str(caught.value)
