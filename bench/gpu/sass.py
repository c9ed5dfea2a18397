"""Reads a cubin's machine code with the `cuobjdump` that Triton ships."""

import re
import subprocess
import tempfile
from collections import Counter
from typing import NamedTuple

import triton

_INSTRUCTION = re.compile(r"^\s+/\*([0-9a-f]{4,})\*/\s+(@!?U?P\w+ )?\s*(\S+)\s*(.*?)\s*;", re.M)
_USAGE = re.compile(r"Function (\S+):\s+REG:(\d+) STACK:(\d+) SHARED:(\d+)")
_TENSOR_CORE = ("HGMMA", "UTCHMMA", "HMMA", "DMMA")


class Instruction(NamedTuple):
    address: int
    conditional: bool
    opcode: str  # with its modifiers, as in MUFU.LG2
    target: int | None  # of a branch

    @property
    def name(self) -> str:
        return self.opcode.partition(".")[0]


class Loop(NamedTuple):
    """One turn of a loop, with each inner loop taken once."""

    shortest: int  # instructions on the cheapest path
    longest: int
    opcodes: Counter[str]  # of all paths, by name and by full opcode


class Function(NamedTuple):
    name: str
    registers: int
    spilled: int  # bytes of stack
    static_shared: int
    instructions: list[Instruction]

    @property
    def tensor_core(self) -> str:
        """The tensor-core instruction that it uses, if any."""
        used = {each.name for each in self.instructions}
        return next((name for name in _TENSOR_CORE if name in used), "")

    def loops(self) -> list[Loop]:
        """A loop for each instruction that is branched back to, in order of address."""
        ends = {
            each.target: each.address
            for each in self.instructions
            if each.target is not None and each.target < each.address
        }
        bodies = ([i for i in self.instructions if a <= i.address <= ends[a]] for a in sorted(ends))
        return [loop for body in bodies if (loop := _turn(body))]


def _turn(body: list[Instruction]) -> Loop | None:
    """None for a jump back from code that only lies out of line."""
    costs = {body[0].address: (1, 1)}
    for current, following in zip(body, body[1:], strict=False):  # noqa: RUF007
        if current.address not in costs:
            continue
        low, high = costs[current.address]
        goes_on = current.conditional or current.name not in ("BRA", "EXIT")
        for address in (following.address if goes_on else None, current.target):
            if address is not None and address > current.address:
                known = costs.get(address, (low + 1, high + 1))
                costs[address] = min(known[0], low + 1), max(known[1], high + 1)
    if body[-1].address not in costs:
        return None
    opcodes = Counter(key for each in body for key in {each.name, each.opcode})
    return Loop(*costs[body[-1].address], opcodes)


def _instruction(address: str, guard: str, opcode: str, operands: str) -> Instruction:
    target = re.search(r"0x([0-9a-f]+)$", operands) if opcode.startswith("BRA") else None
    conditional = bool(guard) or (target is not None and "," in operands)
    return Instruction(int(address, 16), conditional, opcode, target and int(target[1], 16))


def disassemble(cubin: bytes) -> list[Function]:
    """Every kernel in a cubin, from Triton or from nvcc."""
    with tempfile.NamedTemporaryFile(suffix=".cubin") as file:
        file.write(cubin)
        file.flush()
        command = [triton.knobs.nvidia.cuobjdump.path, "-res-usage", "-sass", file.name]
        text = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    usage = {name: tuple(map(int, numbers)) for name, *numbers in _USAGE.findall(text)}
    functions = []
    for listing in text.split("Function : ")[1:]:
        name = listing.split(maxsplit=1)[0]
        registers, spilled, shared = usage[name]
        instructions = [_instruction(*found) for found in _INSTRUCTION.findall(listing)]
        functions.append(Function(name, registers, spilled, shared, instructions))
    return functions
