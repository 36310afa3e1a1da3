"""A process of our own, to hand work to."""

import multiprocessing
import os
import signal
import sys
import threading
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path


def one_process(start_method: str | None = None) -> ProcessPoolExecutor:
    """A pool of one, which leaves Ctrl-C and the terminal to its parent and never outlives it."""
    return ProcessPoolExecutor(1, multiprocessing.get_context(start_method), _start)


def _start() -> None:
    def follow_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.stderr = Path(os.devnull).open("w")  # noqa: SIM115
    threading.Thread(target=follow_parent, daemon=True).start()
