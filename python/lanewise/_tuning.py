"""The tuning file, which lists the calls for which PyTorch's own kernel is the faster."""

from __future__ import annotations

import functools
import itertools
import json
import os
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from lanewise import _core
from lanewise._base import devices, files

FORMAT = "lanewise tuning"
VERSION = 1
#: In the order of the extension's LayoutKind.
LAYOUTS = ("contiguous", "rows", "short rows", "strided", "transposed")
#: A tuning file for each instruction set. With no measurement to go by, those for SSE2 and NEON
#: leave every op to PyTorch, since a wrong guess would make a program slower.
DEFAULTS = Path(__file__).with_name("_default_tuning")
ANY = "*"
_MOST_BYTES = 16 << 20


class Range(NamedTuple):
    """Calls of `least` elements or more, and fewer than `below` if that is given.

    In a file, `ANY` may stand for the op, the dtype or the layout.
    """

    op: str
    dtype: str
    layout: str
    least: int
    below: int | None


Ranges = tuple[Range, ...]
EVERY_CALL = Range(ANY, ANY, ANY, 0, None)


class Tuning(NamedTuple):
    #: Of the device that the ranges hold for. Empty for the CPU.
    model: str
    ranges: Ranges


def path(device: str = "cpu") -> Path:
    """That for each kind of device lies beside that for the CPU."""
    file = Path(os.environ.get("LANEWISE_TUNING") or files.data_folder() / "tuning.json")
    kind = devices.kind_of(device)
    return file if kind == "cpu" else file.parent / f"{file.stem}.{kind}{file.suffix}"


@functools.cache
def processor() -> str:
    try:
        return name_processor(Path("/proc/cpuinfo").read_text())
    except OSError:
        return name_processor("")


def name_processor(cpuinfo: str) -> str:
    """Names the first processor in the text of /proc/cpuinfo."""
    found = dict(re.findall(r"^(.+?)\s*: (.+)$", cpuinfo.partition("\n\n")[0], re.MULTILINE))
    if "CPU part" in found:  # Linux gives an AArch64 processor numbers, and no name.
        return f"AArch64 (implementer {found.get('CPU implementer')}, part {found['CPU part']})"
    name, family, model = (
        found.get(key, "unknown") for key in ("model name", "cpu family", "model")
    )
    return f"{name} (family {family}, model {model})"


def machine(device: str = "cpu") -> dict[str, str]:
    if device == "cpu":
        return {"processor": processor(), "isa": _core.host_isa()}
    describe = _core.describe_npu if devices.kind_of(device) == "ascend" else _core.describe_gpu
    model, architecture, _ = describe(device)
    return {"processor": model, "isa": architecture}


def _range(row: Any, place: int) -> Range:
    def is_count(value: object) -> bool:
        return type(value) is int and 0 <= value < 2**63

    if not isinstance(row, dict):
        raise ValueError(f"entry {place} of 'native' is not an object")
    if unknown := sorted(row.keys() - set(Range._fields)):
        raise ValueError(f"entry {place} of 'native' has the unknown field {unknown[0]!r:.40}")
    found = Range(*(row.get(field) for field in Range._fields))  # type: ignore[arg-type]
    holds = {
        "op": isinstance(found.op, str),
        "dtype": found.dtype in (ANY, *_core.DTYPES),
        "layout": found.layout in (ANY, *LAYOUTS),
        "least": is_count(found.least),
        "below": found.below is None or (is_count(found.below) and found.below > 0),
    }
    for field, is_valid in holds.items():
        if not is_valid:
            raise ValueError(f"entry {place} of 'native' has {row.get(field)!r:.40} for '{field}'")
    if found.below is not None and found.below <= found.least:
        raise ValueError(f"entry {place} of 'native' has a 'below' that is not above its 'least'")
    return found


def spell_out(ranges: Iterable[Range], ops: Sequence[str]) -> Iterator[Range]:
    """The ranges of these ops, with no `ANY`."""
    for each in ranges:
        choices = (
            [x for x in known if given in (x, ANY)]
            for given, known in zip(each, (ops, _core.DTYPES, LAYOUTS), strict=False)
        )
        for op, dtype, layout in itertools.product(*choices):
            yield Range(op, dtype, layout, each.least, each.below)


def parse(data: bytes) -> tuple[object, Ranges]:
    """The machine that it was measured on, and its ranges. Raises ValueError if it is damaged."""
    if len(data) > _MOST_BYTES:
        raise ValueError(f"it is past the limit of {_MOST_BYTES} bytes")
    content = files.parse_json(data, FORMAT, VERSION, "a tuning file")
    if not isinstance(content.get("native"), list):
        raise ValueError("it has no list 'native'")
    ranges = (_range(row, place) for place, row in enumerate(content["native"], 1))
    return content.get("machine"), tuple(ranges)


def read(file: Path, device: str = "cpu") -> Tuning:
    """Raises OSError, or ValueError if it is damaged or from another machine.

    A device's model is not checked here, since to start the driver would break it for a later fork.
    """
    if file.exists() and not file.is_file():
        raise ValueError("it is not a regular file")
    with file.open("rb") as stream:
        measured_on, ranges = parse(stream.read(_MOST_BYTES + 1))
    if device == "cpu":
        if measured_on != machine():
            raise ValueError(f"it is from another machine, {measured_on!r:.200}")
        return Tuning("", ranges)
    facts = measured_on if isinstance(measured_on, dict) else {}
    kind, model = devices.KINDS[devices.kind_of(device)], facts.get("processor")
    is_of_kind = str(facts.get("isa")).startswith(kind.architecture_prefix)
    if not (is_of_kind and isinstance(model, str) and model):
        raise ValueError(f"it is not from {kind.words}, but from {measured_on!r:.200}")
    return Tuning(ascii(model)[1:-1], ranges)


@functools.cache
def defaults() -> Ranges:
    try:
        isa = _core.host_isa()
    except ValueError:  # Each compile fails with this cause, which the report then shows.
        return ()
    # PyTorch takes many functions from MKL, which is fast only on Intel's processors.
    name = f"{isa}-amd" if isa.startswith("avx") and "AMD" in processor() else isa
    return parse((DEFAULTS / f"{name}.json").read_bytes())[1]


def default(device: str) -> Tuning:
    """No device has been measured."""
    return Tuning("", defaults() if device == "cpu" else ())


@functools.lru_cache(16)
def _load(file: Path, device: str, stamp: object) -> Tuning:
    """`stamp` changes with the file, so each state of it is read, and warned of, once."""
    try:
        return read(file, device)
    except (OSError, ValueError) as error:
        command = "lanewise tune" + f" --device {device}" * (device != "cpu")
        warnings.warn(
            f"the tuning file {file} is ignored, and the defaults are used: {error}. "
            f"`{command}` writes a new one.",
            stacklevel=5,
        )
        return default(device)


def load(device: str = "cpu") -> Tuning:
    file = path(device)
    try:
        status = file.stat()
    except OSError:
        is_named = device == "cpu" and os.environ.get("LANEWISE_TUNING")
        return _load(file, device, None) if is_named else default(device)
    return _load(file, device, (status.st_ino, status.st_size, status.st_mtime_ns))


def write(file: Path, ranges: Iterable[Range], device: str = "cpu") -> None:
    """One range to a line."""
    head = {"format": FORMAT, "version": VERSION, "machine": machine(device)}
    text = json.dumps(head | {"native": [x._asdict() for x in sorted(ranges, key=lambda r: r[:4])]})
    files.replace(file, (text.replace('{"op"', '\n  {"op"').replace(" \n", "\n") + "\n").encode())
