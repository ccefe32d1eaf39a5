"""Whether another thread could see the arrays that a call swaps for stand-ins."""

from __future__ import annotations

import queue
import sys
import threading


def has_rival_thread() -> bool:
    """Daemons do not count, since a notebook and a debugger have some. Nor does an idle pool."""
    if threading.active_count() == 1:
        return False
    main = threading.main_thread()
    return threading.current_thread() is not main or not all(
        thread.daemon or thread is main or _is_idle_worker(thread)
        for thread in threading.enumerate()
    )


def _is_idle_worker(thread: threading.Thread) -> bool:
    """Of a ThreadPoolExecutor, such as Dask leaves behind. A wrong no costs only speed."""
    worker = getattr(sys.modules.get("concurrent.futures.thread"), "_worker", None)
    if worker is None or getattr(thread, "_target", None) is not worker:
        return False
    queues = [x for x in getattr(thread, "_args", ()) if type(x) is queue.SimpleQueue]
    is_empty = bool(queues) and queues[0].empty()
    # The frame comes second, since the worker may have just emptied the queue.
    frame = sys._current_frames().get(thread.ident or 0)
    return is_empty and frame is not None and frame.f_code is getattr(worker, "__code__", None)
