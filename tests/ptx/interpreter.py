"""Runs one block of a kernel, for the subset of PTX that the workloads here use.

It shares no code with tools/ptx. Threads take turns at each instruction. An access must be aligned,
lie inside one variable, and be in the space that it names; and a variable gets no more alignment
than it asks for. Floats are computed in double precision and then rounded, which is not always what
a GPU gives, but is the same for two texts that do the same.
"""

import bisect
import itertools
import math
import operator
import re
import struct
from dataclasses import dataclass, field

NOT_CODE = re.compile(r'"[^"]*"|//.*|/\*[\s\S]*?\*/')
FUNCTION = re.compile(r"\.(?:entry|func)\s*(?:\(([^)]*)\))?\s*([\w$]+)\s*\(([^)]*)\)([^{;]*)\{")
VARIABLE = re.compile(r"^(?:\.visible |\.weak )?(\.(?:global|const|shared) [^;]*);", re.M)
STATEMENT = re.compile(r"\s*(?:\.loc\s.*|([{}]|[\w$]+\s*:|[^;]*;))")
OPERAND = re.compile(r"\{[^}]*\}|\([^)]*\)|[^,\s][^,]*")
TYPE = re.compile(r"[busf]\d+|pred")
# Where each space appears among generic addresses.
WINDOWS = {"global": 0, "const": 1 << 40, "shared": 2 << 40, "local": 3 << 40}


class Fault(Exception):
    pass


def bits(kind):
    return 1 if kind == "pred" else int(kind[1:])


def decode(raw, kind):
    raw &= (1 << bits(kind)) - 1
    if kind[0] == "f":
        return struct.unpack(
            "<f" if kind == "f32" else "<d", raw.to_bytes(bits(kind) // 8, "little")
        )[0]
    return raw - (1 << bits(kind)) if kind[0] == "s" and raw >> bits(kind) - 1 else raw


def encode(value, kind):
    """A signed value keeps its sign, as in a register that is wider than its type."""
    if kind[0] != "f":
        return decode(int(value), kind) % 2**64
    if kind == "f32" and abs(value) > 3.4e38:
        value = math.copysign(math.inf, value)
    return int.from_bytes(struct.pack("<f" if kind == "f32" else "<d", value), "little")


class Memory:
    def __init__(self):
        self.starts, self.contents, self.top = [], [], 256

    def allocate(self, contents, alignment):
        start = (self.top // alignment + 1 | 1) * alignment
        self.starts.append(start)
        self.contents.append(bytearray(contents))
        self.top = start + len(contents) + 64
        return start

    def view(self, address, size):
        index = bisect.bisect(self.starts, address) - 1
        if index < 0 or address + size > self.starts[index] + len(self.contents[index]):
            raise Fault(f"{address} is outside any variable")
        if address % size:
            raise Fault(f"{address} is misaligned for {size} bytes")
        return memoryview(self.contents[index])[address - self.starts[index] :][:size]


@dataclass
class Variable:
    space: str
    size: int
    alignment: int
    values: list = field(default_factory=list)  # Of its initialiser, as text.
    element: int = 1


def declared(text):
    """Yields each name that a declaration makes, with its Variable."""
    text, _, initialiser = text.partition("=")
    qualifiers, names = re.fullmatch(
        r"\s*((?:\.align\s+\d+\s*|\.\w+\s*)+)(.*)", text, re.S
    ).groups()
    words = re.findall(r"\w+", qualifiers)
    element = max(1, bits(next(filter(TYPE.fullmatch, words))) // 8)
    alignment = int(words[words.index("align") + 1]) if "align" in words else element
    values = re.findall(r"[\w$()]+", initialiser)
    for name, count, length in re.findall(r"([\w$%]+)(?:<(\d+)>|\[(\d+)\])?", names):
        for each in [f"{name}{i}" for i in range(int(count))] if count else [name]:
            yield each, Variable(words[0], element * int(length or 1), alignment, values, element)


class Function:
    """Its code has each of its own names replaced by NAME@BLOCK."""

    def __init__(self, text, header):
        self.variables, self.labels, self.code = {}, {}, []
        self.results, self.parameters = (self.formals(header[part]) for part in (1, 3))
        sizes = re.search(r"\.maxntid([\d\s,]+)", header[4])
        self.most_threads = math.prod(map(int, sizes[1].split(","))) if sizes else 1024
        statements, scopes, numbers = [], (0,), itertools.count(1)
        for match in STATEMENT.finditer(text, header.end() - 1):
            statement = match[1] or ".pragma"
            if statement == "{":
                scopes = (next(numbers), *scopes)
            elif statement == "}":
                scopes = scopes[1:]
                if len(scopes) == 1:
                    break
            elif statement.endswith(":"):
                self.labels[f"{statement[:-1].strip()}@{scopes[0]}"] = len(statements)
            elif not statement.startswith("."):
                statements.append((statement[:-1], scopes))
            elif not statement.startswith(".pragma"):
                for name, variable in declared(statement[:-1]):
                    self.variables[f"{name}@{scopes[0]}"] = variable
        self.code = [self.instruction(*statement) for statement in statements]

    def formals(self, text):
        found = [next(declared(one)) for one in (text or "").split(",") if one.strip()]
        self.variables.update((f"{name}@0", variable) for name, variable in found)
        return [f"{name}@0" for name, _ in found]

    def instruction(self, text, scopes):
        def scoped(match):
            names = (f"{match[0]}@{scope}" for scope in scopes)
            return next((n for n in names if n in self.variables or n in self.labels), match[0])

        guard, opcode, rest = re.fullmatch(r"(?:@(\S+)\s+)?([\w.]+)(.*)", text, re.S).groups()
        guard, rest = (re.sub(r"[\w$%]+", scoped, part or "") for part in (guard, rest))
        return guard, opcode.split("."), [re.sub(r"\s", "", o) for o in OPERAND.findall(rest)]


def permute(a, b, selector):
    source = (a | b << 32).to_bytes(8, "little")
    assert not selector & 0x8888
    return int.from_bytes(bytes(source[selector >> 4 * i & 7] for i in range(4)), "little")


OPERATIONS = {
    "mov": lambda a: a,
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "mad": lambda a, b, c: a * b + c,
    "fma": lambda a, b, c: a * b + c,
    "rem": lambda a, b: abs(a) % abs(b) * (-1 if a < 0 else 1),
    "neg": operator.neg,
    "not": operator.invert,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "shl": lambda a, b: a << min(b, 64),
    "shr": operator.rshift,
    "min": min,
    "max": max,
    "selp": lambda a, b, c: a if c else b,
    "prmt": permute,
    "bfi": lambda a, b, at, count: b & ~(2**count - 1 << at) | a % 2**count << at,
}


class Call:
    """One activation of a function in one thread."""

    def __init__(self, block, function, special, local, given):
        self.block, self.function, self.special, self.local = block, function, special, local
        self.values = {}  # Of registers. For a variable, its address.
        for name, variable in function.variables.items():
            if variable.space == "shared":
                self.values[name] = block.address_of((function, name), variable)
            elif variable.space != "reg":
                contents = given.get(name, b"").ljust(variable.size, b"\xa5")
                self.values[name] = local.allocate(contents, variable.alignment)

    def raw(self, operand):
        if operand in self.function.variables:
            return self.values.get(operand, 0xA5A5A5A5A5A5A5A5)
        if operand[0] == "!":
            return not self.raw(operand[1:]) & 1
        if operand[0] == "%":
            return self.special[operand]
        if operand[0] == "{":
            parts = operand[1:-1].split(",")
            width = self.width(parts)
            return sum(self.raw(part) % 2**width << i * width for i, part in enumerate(parts))
        if operand in self.block.variables:
            return self.block.address_of(operand, self.block.variables[operand])
        return int(re.sub("^0[fd]", "0x", operand).rstrip("U"), 0)

    def width(self, registers):
        return 8 * next(self.function.variables[r].size for r in registers if r != "_")

    def set(self, register, raw):
        if register[0] == "{":
            parts = register[1:-1].split(",")
            for i, part in enumerate(parts):
                self.set(part, raw >> i * self.width(parts))
        elif register != "_":
            assert self.function.variables[register].space == "reg"
            self.values[register] = raw

    def contents(self, name):
        assert self.function.variables[name].space == "param"
        return self.local.contents[self.local.starts.index(self.values[name])]

    def access(self, words, operands):
        is_store = words[0] == "st"
        place, values = operands if is_store else reversed(operands)
        base, _, offset = place[1:-1].partition("+")
        address = (self.raw(base) + int(offset or "0", 0)) % 2**64
        space = next((word for word in words if word in WINDOWS or word == "param"), None)
        variable = self.function.variables.get(base)
        if variable and variable.space not in ("reg", space):
            raise Fault(f"{base} is not in {space}")
        if not space:
            space = next(name for name, start in WINDOWS.items() if start >> 40 == address >> 40)
            address -= WINDOWS[space]
        memory = self.local if space in ("local", "param") else self.block.memories[space]
        values, size = values.strip("{}").split(","), bits(words[-1]) // 8
        view = memory.view(address, size * len(values))
        for value, at in zip(values, itertools.count(0, size), strict=False):
            if is_store:
                view[at : at + size] = (self.raw(value) % 256**size).to_bytes(size, "little")
            else:
                loaded = int.from_bytes(view[at : at + size], "little", signed=words[-1][0] == "s")
                self.set(value, loaded % 2**64)

    def compute(self, words, sources):
        opcode, kind = words[0], words[-1]
        result, kinds = kind, [kind] * len(sources)
        if "wide" in words:
            result = kind[0] + str(2 * bits(kind))
            kinds[2:] = [result] * len(kinds[2:])
        if opcode in ("shl", "shr", "selp"):
            kinds[-1] = "pred" if opcode == "selp" else "u32"
        values = [decode(self.raw(s), k) for s, k in zip(sources, kinds, strict=True)]
        if opcode == "cvta":
            return values[0] + WINDOWS[words[-2]] * (-1 if "to" in words else 1)
        if opcode == "cvt":
            return encode(values[0], words[-2])
        if opcode == "bfe":
            return encode(values[0] >> values[1], f"{kind[0]}{values[2]}")
        if opcode == "setp":
            return int(getattr(operator, words[1])(*values))
        value = OPERATIONS[opcode](*values)
        return encode(value >> bits(kind) if "hi" in words else value, result)

    def call(self, operands):
        results = operands.pop(0) if operands[0][0] == "(" else "()"
        callee = self.block.function(operands[0])
        results, arguments = (re.findall(r"[^(),]+", o) for o in (results, "".join(operands[1:])))
        given = dict(zip(callee.parameters, map(self.contents, arguments), strict=True))
        activation = Call(self.block, callee, self.special, self.local, given)
        self.block.called.add(operands[0])
        yield from activation.run()
        for mine, theirs in zip(results, callee.results, strict=True):
            self.contents(mine)[:] = activation.contents(theirs)

    def run(self):
        """Yields after each instruction: whether it was a barrier."""
        at = 0
        while at < len(self.function.code):
            guard, words, operands = self.function.code[at]
            at += 1
            if guard and not self.raw(guard) & 1:
                continue
            if words[0] == "ret":
                return
            if words[0] == "trap":
                raise Fault("trap")
            if words[0] == "bra":
                at = self.function.labels[operands[0]]
            elif words[0] == "call":
                yield from self.call(list(operands))
            elif words[0] in ("ld", "st"):
                self.access(words, operands)
            elif words[0] != "bar":
                self.set(operands[0], self.compute(words, operands[1:]))
            yield words[0] == "bar"


class Block:
    def __init__(self, text):
        self.text = NOT_CODE.sub(" ", text)
        self.headers = {header[2]: header for header in FUNCTION.finditer(self.text)}
        self.functions, self.addresses, self.called = {}, {}, set()
        self.memories = {space: Memory() for space in ("global", "const", "shared")}
        self.variables = dict(v for text in VARIABLE.findall(self.text) for v in declared(text))

    def function(self, name):
        if name not in self.functions:
            self.functions[name] = Function(self.text, self.headers[name])
        return self.functions[name]

    def initial_value(self, text):
        name = text.removeprefix("generic(").removesuffix(")")
        if name not in self.variables:
            return int(text, 0)
        variable = self.variables[name]
        return self.address_of(name, variable) + (name != text) * WINDOWS[variable.space]

    def address_of(self, key, variable):
        if key not in self.addresses:
            values = map(self.initial_value, variable.values)
            start = b"".join(value.to_bytes(variable.element, "little") for value in values)
            contents = start.ljust(variable.size, b"\xa5" if variable.space == "shared" else b"\0")
            memory = self.memories[variable.space]
            self.addresses[key] = memory.allocate(contents, variable.alignment)
        return self.addresses[key]

    def launch(self, kernel, shape, *arguments):
        """Arguments are integers, or bytes that stand for a buffer. Returns the buffers."""
        function, memory = self.function(kernel), self.memories["global"]
        if math.prod(shape) > function.most_threads:
            raise Fault("the block is too large")
        values = [a if isinstance(a, int) else memory.allocate(a, 256) for a in arguments]
        buffers = memory.contents[:]
        given = {
            name: value.to_bytes(function.variables[name].size, "little")
            for name, value in zip(function.parameters, values, strict=True)
        }
        running, waiting = [], []
        for place in itertools.product(*map(range, shape)):
            registers = {"%tid": place, "%ntid": shape, "%ctaid": (0, 0, 0)}
            special = {f"{r}.{a}": v[i] for r, v in registers.items() for i, a in enumerate("xyz")}
            running.append(Call(self, function, special, Memory(), given).run())
        while running:
            steps = [(thread, next(thread, None)) for thread in running]
            running = [thread for thread, is_barrier in steps if is_barrier is False]
            waiting += [thread for thread, is_barrier in steps if is_barrier]
            if not running:
                running, waiting = waiting, []
        return [bytes(buffer) for buffer in buffers]
