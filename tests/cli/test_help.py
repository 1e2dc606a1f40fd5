"""Every `--help` is complete, fits the terminal, and has examples that Click accepts."""

import shlex

import click
import pytest

from toyadmos2_builder.cli import COMMANDS, main


def command_named(name):
    return main.get_command(click.Context(main), name) if name else main


@pytest.mark.parametrize("name", ["", *COMMANDS])
def test_the_examples_are_shown_whole_and_parse(cli, name):
    lines = cli(*name.split(), "--help", terminal_width=None).stdout.splitlines()
    assert max(map(len, lines)) <= 120
    assert not [line for line in lines[1:] if line.endswith("...")]
    examples = [shlex.split(line) for line in lines[lines.index("  Examples:") + 1 :]]
    assert examples
    for program, own, *arguments in examples:
        assert (program, own) == ("toyadmos2", name or own)
        context = command_named(own).make_context(own, arguments)
        if own in ("build", "sweep", "calibrate"):
            assert context.params["corpus"]
            assert own == "calibrate" or context.params["out"] or context.params["dry_run"]


@pytest.mark.parametrize("name", COMMANDS)
def test_every_option_is_explained_in_sentences_and_shows_its_default(name):
    command = command_named(name)
    for option in (it for it in command.params if isinstance(it, click.Option)):
        sentences = option.help.partition("  [default: ")[0]
        assert sentences[0].isupper() and sentences.endswith("."), option.name
        if not option.is_flag and isinstance(option.default, int | float | str | list):
            assert option.show_default, option.name
    for argument in (it for it in command.params if isinstance(it, click.Argument)):
        assert argument.human_readable_name.split()[0].strip(".") in command.help
