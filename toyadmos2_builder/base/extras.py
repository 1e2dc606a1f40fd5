"""Optional dependencies."""

from importlib.util import find_spec

from toyadmos2_builder.base.errors import MissingExtraError


def require_extra(extra: str, purpose: str, *modules: str) -> None:
    """Raise `MissingExtraError`, naming `extra`, unless each of `modules` is installed. Imports none of them."""
    for module in modules:
        if find_spec(module) is None:
            raise MissingExtraError(
                f"{purpose} needs {module}, from the '{extra}' extra: run pip install \".[{extra}]\" in the checkout."
            )
