"""`python -m hypkern` reports versions and backends, for bug reports."""

import importlib.metadata
import platform

import torch

import hypkern
from hypkern import backends


def _version(distribution: str) -> str:
    try:
        return importlib.metadata.version(distribution)
    except importlib.metadata.PackageNotFoundError:
        return "not installed"


def main() -> None:
    print(f"hypkern {hypkern.__version__}")
    print(f"python {platform.python_version()} on {platform.platform()}")
    for distribution in ("torch", "triton", "numpy"):
        print(f"{distribution} {_version(distribution)}")
    capability, threads = torch.backends.cpu.get_cpu_capability(), torch.get_num_threads()
    devices = {torch.device("cpu"): f"{capability}, {threads} threads"}
    for n in range(torch.cuda.device_count()):
        devices[torch.device("cuda", n)] = torch.cuda.get_device_name(n)
    for device, description in devices.items():
        print(
            f"\n{device} ({description}): uses {backends.choose(backends.forced.name, device).name}"
        )
        for name in backends.NAMES:
            reason = backends.unavailable_reason(name, device)
            print(f"  {name:7}{'available' if reason is None else f'unavailable: {reason}'}")


if __name__ == "__main__":
    main()
