"""All of NumPy's functions and methods that are deferred, for both `fuse` and `prepare`."""

from lanewise._fuse import functions, lookups, reductions

FUNCTIONS = functions.FUNCTIONS | reductions.FUNCTIONS | lookups.FUNCTIONS
METHODS = functions.METHODS | reductions.METHODS | lookups.METHODS
