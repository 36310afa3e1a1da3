"""The methods, by name."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from spicule.errors import InputError

if TYPE_CHECKING:
    from spicule.methods.method import Method

METHODS = {
    "default": "default.method:Default",
    "detector": "detector.method:FindAndJudge",
    "joshi": "joshi.method:Joshi",
    "mixcaps": "mixcaps.method:Mixcaps",
    "boxcaps": "boxcaps.method:Boxcaps",
    "boxcaps-mixture": "boxcaps.method:BoxcapsMixture",
    "size": "size.method:SizeAlone",
}


def find_method(name: str) -> "Method[Any]":
    """The method of this name, with its default settings."""
    if name not in METHODS:
        raise InputError(f"There is no method {name!r}. Choose from: {', '.join(METHODS)}.")
    method: Method[Any] = resolve_name(f"spicule.methods.{METHODS[name]}")()
    return method
