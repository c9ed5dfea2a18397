"""The pytest plugin that sends the `cpu` backend's calls to the Arm library, in server.cpp."""

import ctypes
import mmap
import os
import shlex
import struct
import subprocess
import threading
import weakref
from unittest import mock

import torch

from hypkern.backends.native import cpu_library
from hypkern.backends.native.library import Library

REQUEST, RANGE = struct.Struct("32s11q"), struct.Struct("2q")
STORAGES = weakref.WeakSet()  # those whose address has been asked for


def _data_ptr(tensor, original=torch.Tensor.data_ptr):
    if address := original(tensor):
        STORAGES.add(tensor.untyped_storage())
    return address


def _address(argument):
    if isinstance(argument, bytes):
        return ctypes.cast(argument, ctypes.c_void_p).value
    return argument or 0


def _buffers(args):
    """The start and size of each packed struct, and of each storage that is pointed into."""
    packed = [each for each in args if isinstance(each, bytes)]
    words = [*map(_address, args)]
    words += [word for each in packed for word in memoryview(each)[: len(each) // 8 * 8].cast("q")]
    stored = {(each.data_ptr(), each.nbytes()) for each in STORAGES}
    stored = [(at, size) for at, size in stored if any(at <= word < at + size for word in words)]
    return sorted([*stored, *((_address(each), len(each) + 1) for each in packed)])


def _page_ranges(buffers):
    ranges = []
    for start, size in buffers:
        first, end = start & -mmap.PAGESIZE, (start + size + mmap.PAGESIZE - 1) & -mmap.PAGESIZE
        if ranges and first <= ranges[-1][1]:
            ranges[-1][1] = max(ranges[-1][1], end)
        else:
            ranges.append([first, end])
    return [(first, end - first) for first, end in ranges]


class RemoteLibrary:
    """Stands in for a `ctypes.CDLL`."""

    def __init__(self, command):
        self._server = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._turn = threading.Lock()

    def __getattr__(self, name):
        def function(*args):
            with self._turn:
                return self._call(name, args, function.restype is ctypes.c_char_p)

        setattr(self, name, function)
        return function

    def _call(self, name, args, returns_text):
        send, replies, buffers = self._server.stdin.write, self._server.stdout, _buffers(args)
        pages, words = _page_ranges(buffers), [*map(_address, args), *[0] * (8 - len(args))]
        memory = [(ctypes.c_char * size).from_address(start) for start, size in buffers]
        send(REQUEST.pack(name.encode(), returns_text, len(pages), len(buffers), *words))
        for each in (*(RANGE.pack(*each) for each in pages + buffers), *memory):
            send(each)
        self._server.stdin.flush()
        number, _, text = replies.readline().rstrip(b"\n").partition(b" ")
        assert number, f"the Arm library crashed in {name}"
        for each in memory:
            replies.readinto(each)
        return (text or None) if returns_text else int(number)


def _load():
    command = shlex.split(os.environ["HYPKERN_ARM_SERVER"])
    with mock.patch.object(ctypes, "CDLL", lambda path: RemoteLibrary(command)):
        return Library(command[-1], torch.get_num_threads)


def pytest_configure():
    torch.Tensor.data_ptr = _data_ptr
    cpu_library.load = _load
