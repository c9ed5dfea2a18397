"""Temporary folders that are removed however their block ends, SIGTERM included."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any


@contextmanager
def scratch_folder(inside: Path | None = None) -> Iterator[Path]:
    """A private folder in the system's temporary one, or a hidden one `inside` another."""
    prefix = "phgr-" if inside is None else ".phgr-"
    with _unwinding_on_sigterm(), TemporaryDirectory(prefix=prefix, dir=inside) as folder:
        yield Path(folder)


@contextmanager
def _unwinding_on_sigterm() -> Iterator[None]:
    """Unwind the block before SIGTERM ends the process, unless the program handles it itself."""
    fatal = signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
    if not fatal or threading.current_thread() is not threading.main_thread():
        yield
        return

    def unwind(number: int, _: Any) -> None:
        signal.signal(number, signal.SIG_IGN)
        raise SystemExit(128 + number)

    signal.signal(signal.SIGTERM, unwind)
    try:
        yield
    finally:
        if signal.signal(signal.SIGTERM, signal.SIG_DFL) == signal.SIG_IGN:
            signal.raise_signal(signal.SIGTERM)
