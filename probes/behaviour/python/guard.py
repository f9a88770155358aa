"""Keeps compared calls from touching anything outside this process, and from running for ever."""

import contextlib
import os
import signal
import sys
from time import monotonic, process_time

READS = ("os.listdir", "os.scandir", "os.walk", "glob.", "pathlib.Path.glob", "pathlib.Path.rglob")
WRITES = ("os.", "shutil.", "socket.", "subprocess.", "sqlite3.", "tempfile.", "ctypes.dlopen", "pty.", "builtins.input")
HARMLESS = ("os.putenv", "os.unsetenv", "socket.__new__", "socket.gethostname")
STARTED = monotonic()
WRITE_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC


class TooSlow(BaseException):
    pass


class Effects:
    """What the code has done since `reset`."""

    def __init__(self):
        self.is_guarded = False
        self.runs = 0
        self.reset()

    def reset(self):
        self.io = False
        self.reached = set()


effects = Effects()


def audit(event, args):
    """Reads are noted. All other I/O is noted and refused."""
    if not effects.is_guarded or event in HARMLESS:
        return
    if event in ("open", "os.listdir") and is_importing():
        return
    if event.startswith(READS) or (event == "open" and not args[2] & WRITE_FLAGS):
        effects.io = True
    elif event == "open" or event.startswith(WRITES):
        effects.io = True
        raise PermissionError(event + " is not allowed while behaviour is compared")


def is_importing():
    frame = sys._getframe()
    while frame and "importlib._bootstrap" not in frame.f_code.co_filename:
        frame = frame.f_back
    return frame is not None


def clock():
    """Milliseconds of work so far. It is mostly CPU time, so that a busy machine compares the same calls as an idle one."""
    return 1000 * max(process_time(), (monotonic() - STARTED) / 5)


@contextlib.contextmanager
def guarded():
    effects.is_guarded = True
    try:
        yield
    finally:
        effects.is_guarded = False


@contextlib.contextmanager
def limited(seconds):
    """Raises TooSlow once time is up, and again and again in case the code catches it."""
    alarms = []

    def on_alarm(*_):
        alarms.append(True)
        raise TooSlow()

    signal.signal(signal.SIGALRM, on_alarm)
    signal.setitimer(signal.ITIMER_REAL, seconds, 0.05)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
    if alarms:
        raise TooSlow()
