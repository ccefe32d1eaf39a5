"""The errors of a trace, which name the construct, its line and what to write instead."""

from __future__ import annotations

import linecache
import traceback
from types import CodeType, FrameType, TracebackType

_LINE = " (at "
NOT_ELEMENTWISE = "is not an elementwise op that Lanewise has"


class WatchedNames(dict[str, object]):
    """The globals of a function that runs under watch. They mark its frames as the user's."""


class NotElementwiseError(TypeError):
    """A call that no kernel can make. The framework can, if its operands need no kernel."""


class HandOver(BaseException):
    """The framework is to run the function, since it has rules of its own for what this does."""


def at_line(code: CodeType, line: int | None) -> str:
    text = linecache.getline(code.co_filename, line or 0).strip()
    return f"{_LINE}{code.co_filename}, line {line}{text and f': `{text}`'})"


def is_users(frame: FrameType) -> bool:
    return isinstance(frame.f_globals, WatchedNames)


def add_line(error: Exception, name: str) -> None:
    """To an error that Lanewise raised while the function ran. The user's own stay as they are."""
    frames = list(traceback.walk_tb(error.__traceback__))
    if (
        not _is_ours(frames[-1][0])
        or len(error.args) != 1
        or not isinstance(words := error.args[0], str)
    ):
        return
    if isinstance(error, LookupError) or _LINE in words:
        return
    places = [at_line(frame.f_code, line) for frame, line in frames if is_users(frame)]
    if not places and isinstance(error, RuntimeError):  # It is about the installation.
        return
    named = words if words.startswith(f"{name}: ") else f"{name}: {words}"
    error.args = (named + "".join(places[-1:]),)


def without_our_frames(error: Exception) -> Exception:
    """The watcher has a dozen for each of the user's."""
    entries = []
    entry = error.__traceback__
    while entry is not None:
        entries.append(entry)
        entry = entry.tb_next
    for kept in reversed([x for x in entries[:-1] if not _is_ours(x.tb_frame)] + entries[-1:]):
        entry = TracebackType(entry, kept.tb_frame, kept.tb_lasti, kept.tb_lineno)
    return error.with_traceback(entry)


def _is_ours(frame: FrameType) -> bool:
    return str(frame.f_globals.get("__name__")).startswith("lanewise.")


def not_repeatable(call: str, *, is_random: bool) -> str:
    if is_random:
        return (
            f"{call} draws random numbers, and a kernel would use one draw for good. Use "
            "lw.rand(seed=s) or lw.randn(seed=s), or draw outside the function and pass the "
            "result as an argument"
        )
    return (
        f"{call} may give something else at each call, or change something, and a kernel cannot "
        "repeat it. Call it outside the function, and pass the result as an argument"
    )


def outside_write(what: str) -> str:
    return (
        f"it changes {what}, which is outside the function, and a kernel cannot repeat that. "
        "Return the new value, and let the caller store it"
    )


def argument_write(name: str) -> str:
    if not name.isidentifier():
        return (
            f"it writes in place to '{name}', which is outside the function. Return the new value, "
            "and let the caller store it with `out=`. Or use @lw.fuse, which allows such writes"
        )
    return (
        f"it writes in place to '{name}', which is the caller's array. Make a new value, as in "
        f"`{name} = {name} - step`, and return it; the caller can store it with `out={name}`. "
        "For a module, use inplace=False. Or use @lw.fuse, which allows such writes"
    )
