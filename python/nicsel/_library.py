"""The calls of nicsel.h that the package needs."""

from __future__ import annotations

import ctypes
import json
import os
from ctypes import POINTER, byref, c_char_p, c_size_t, c_uint32, c_void_p
from pathlib import Path
from typing import Any, NamedTuple

_OK, _NO_NIC, _ERR_SETTING = 0, 1, 3


class Error(Exception):
    """nicsel could not answer. The message names the cause."""


class SettingError(Error, ValueError):
    """A setting, a `NICSEL_*` variable or the site file is malformed. The message names it."""


class Answer(NamedTuple):
    json: dict[str, Any]
    variables: dict[str, str | None]
    # Why there is no NIC, if that is so.
    failure: str | None


class _Variable(ctypes.Structure):
    _fields_ = (("struct_size", c_uint32), ("reserved", c_uint32), ("name", c_char_p), ("value", c_char_p))


_c = ctypes.CDLL(str(Path(__file__).with_name("libnicsel.so.1")))
_c.nicsel_last_error.restype = _c.nicsel_selection_json.restype = _c.nicsel_version.restype = c_char_p
_c.nicsel_selection_variable.restype = POINTER(_Variable)


def version() -> str:
    return os.fsdecode(_c.nicsel_version())


def ask(function: str, settings: dict[str, str]) -> Answer:
    """Calls `nicsel_select` or `nicsel_steer` for this process."""
    config, context, selection = c_void_p(), c_void_p(), c_void_p()
    try:
        _check(_c.nicsel_config_new(byref(config)))
        for name, value in settings.items():
            _check(_c.nicsel_config_set(config, os.fsencode(name), os.fsencode(value)))
        _check(_c.nicsel_context_new(config, byref(context)))
        failure = _check(getattr(_c, function)(context, None, byref(selection)))
        return Answer(json.loads(_c.nicsel_selection_json(selection)), _variables(selection), failure)
    finally:
        _c.nicsel_selection_free(selection)
        _c.nicsel_context_free(context)
        _c.nicsel_config_free(config)


def _check(status: int) -> str | None:
    """Raises an error, or returns why there is no NIC."""
    if status == _OK:
        return None
    message = os.fsdecode(_c.nicsel_last_error())
    if status == _NO_NIC:
        return message
    raise (SettingError if status == _ERR_SETTING else Error)(message)


def _variables(selection: c_void_p) -> dict[str, str | None]:
    variables: dict[str, str | None] = {}
    while variable := _c.nicsel_selection_variable(selection, c_size_t(len(variables))):
        name, value = variable.contents.name, variable.contents.value
        variables[os.fsdecode(name)] = None if value is None else os.fsdecode(value)
    return variables
