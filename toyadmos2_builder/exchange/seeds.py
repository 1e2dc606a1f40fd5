"""What a seed would give away is secret only if the seed cannot be found by trying."""

#: A draw of 128 bits may start with zeros. One in 65,536 is below this, which is still too many seeds to try.
SMALLEST_SECRET = 1 << 112


def why_guessable(seed: int, danger: str) -> str | None:
    """The message for a seed that is no secret. `danger` says what someone who found it could do."""
    if seed < SMALLEST_SECRET:
        fault = f"has {seed.bit_length()} bits"
    elif len(set(f"{seed:x}")) < 7 or len(set(str(seed))) < 6:
        fault = "is a pattern, not a random draw"
    else:
        return None
    return (
        f"The spec's seed {fault}, so anyone could find it by trying, and {danger}. "
        "This needs a random seed of 128 bits or more. Draw one, keep it secret, and build again:\n"
        '  toyadmos2 build SPEC --corpus DIR --out DIR --set seed=$(python -c "import secrets; '
        'print(secrets.randbits(160))")'
    )
