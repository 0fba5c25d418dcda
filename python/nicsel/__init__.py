"""Picks the RDMA device, port and GID for this process, and says why.

Each function takes nicsel's settings by name, with `_` for `-`: `select(gpu=3, rails="share")`, or `from_="node.json"`.
What they leave open comes from the `NICSEL_*` variables, the site file, the launcher and the process's affinity.
"""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable
from typing import TypedDict, Union

from . import _library
from ._library import Error, SettingError

__all__ = ["Error", "Nic", "NoNicError", "SelectionWarning", "SettingError", "environment", "select", "steer"]
__version__: str = _library.version()

Value = Union[str, int, bool, "os.PathLike[str]", Iterable[object], None]


class Nic(TypedDict):
    """A port to use, and how. The keys are those of `nicsel select --json`, and `None` stands for unknown."""

    device: str
    port: int
    gid_index: int | None
    gid: str | None
    roce_version: str | None
    subnet: str | None
    plane: int | None
    preference: int
    node_index: int
    pkey_index: int
    pkey: int | None
    lid_count: int
    kind: str
    interface: str | None
    pci: str | None
    numa_node: int | None
    bandwidth_mbps: int | None
    mtu: int | None
    locality: str
    detail: str


class NoNicError(Error):
    """No port is usable. The message says why each is not."""


class SelectionWarning(UserWarning):
    """Something that did not stop the choice, but may stop or slow the job."""


def select(**settings: Value) -> list[Nic]:
    """This process's NICs, in the order of its rails. Raises `NoNicError` if there is none."""
    answer = _ask("nicsel_select", settings)
    if answer.failure:
        raise NoNicError(answer.failure)
    nics: list[Nic] = answer.json["nics"]
    return nics


def environment(**settings: Value) -> dict[str, str]:
    """The variables that steer UCX, NCCL and libfabric in this process. Set them before those libraries start.

    Without a usable NIC there are none, and a warning says why.
    """
    variables = _ask("nicsel_steer", settings).variables
    stale = ", ".join(name for name, value in variables.items() if value is None)
    if stale:
        advice = f"an outer nicsel set {stale}, which no longer hold; call steer(), which unsets them"
        warnings.warn(advice, SelectionWarning, stacklevel=2)
    return {name: value for name, value in variables.items() if value is not None}


def steer(**settings: Value) -> None:
    """Sets the variables of `environment`, and unsets those that an outer nicsel set and that no longer hold."""
    for name, value in _ask("nicsel_steer", settings).variables.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value


def _ask(function: str, settings: dict[str, Value]) -> _library.Answer:
    given = {name.rstrip("_"): _text(name, value) for name, value in settings.items() if value is not None}
    answer = _library.ask(function, given)
    details = [warning["detail"] for warning in answer.json["warnings"]]
    if answer.failure and function == "nicsel_steer":
        details.append(answer.failure)
    for detail in details:
        warnings.warn(detail, SelectionWarning, stacklevel=3)
    return answer


def _text(name: str, value: object, in_list: bool = False) -> str:
    """A list has commas between its items. `planes` is a list of such lists, with semicolons between those."""
    if isinstance(value, (str, bytes, os.PathLike)):
        text = os.fsdecode(value)
    elif isinstance(value, Iterable):
        separator = ";" if name == "planes" and not in_list else ","
        text = separator.join(_text(name, item, in_list=True) for item in value)
    else:
        text = str(int(value) if isinstance(value, bool) else value)
    if "\0" in name + text:
        raise SettingError(f"{name!r}: {text!r} has a NUL character")
    return text
