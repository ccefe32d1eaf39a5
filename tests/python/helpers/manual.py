"""The manual's pages and their blocks of code, for the tests here and those of each device."""

import re
from typing import NamedTuple

import pytest

from support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```\n", re.DOTALL | re.MULTILINE)


class Block(NamedTuple):
    place: str
    language: str
    code: str
    #: The `text` block that follows it, which is what it prints.
    output: str | None = None

    @property
    def device(self):
        """PyTorch's name for the one that it needs."""
        moved = re.search(r'\.to\("(cuda|npu)"\)', self.code)
        return moved[1] if moved else "cpu"


def _read(page):
    text, found = page.read_text(), []
    for match in FENCED.finditer(text):
        language, code = match.groups()
        line = text.count("\n", 0, match.start()) + 1
        if language == "text" and found and found[-1].language == "python":
            found[-1] = found[-1]._replace(output=code)
        else:
            found.append(Block(f"{page.name}:{line}", language, code))
    return found


BLOCKS = [block for page in PAGES for block in _read(page)]


def for_each_block(*languages, device="cpu", having=""):
    """Runs a test with each such `block`, of which there must be one."""
    blocks = [
        x for x in BLOCKS if x.language in languages and x.device == device and having in x.code
    ]
    assert blocks
    return pytest.mark.parametrize("block", blocks, ids=[block.place for block in blocks])


def run_example(block, capsys):
    assert "assert " in block.code
    exec(compile(block.code, block.place, "exec"), {})
    if block.output is not None:
        any_isa = re.compile(r"avx512|avx2|sse2|neon")
        assert any_isa.sub("", capsys.readouterr().out) == any_isa.sub("", block.output)
