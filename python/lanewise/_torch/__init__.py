"""All of the package that knows PyTorch."""

from lanewise._torch import releases

# Before any other module here loads, which under another release would fail in a way of its own.
releases.check()
