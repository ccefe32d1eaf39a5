"""The host's task queue, between PyTorch's ops and their streams.

It is as late as such a queue can be: a task leaves it only when it is full, or is drained.
"""

import collections
import ctypes
import threading

DEPTH = 4000
#: `NPUStream::stream` reads it, and so calls into Python only if there is work.
length = ctypes.c_int()
_tasks = collections.deque()
_lock = threading.RLock()


def _shorten(most):
    with _lock:
        while len(_tasks) > most:
            try:
                _tasks.popleft()()
            finally:
                length.value = len(_tasks)


def put(task):
    with _lock:
        _shorten(DEPTH - 1)
        _tasks.append(task)
        length.value = len(_tasks)


def drain():
    _shorten(0)
