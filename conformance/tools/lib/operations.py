"""The cases of check-operations: IR that reads operands from `%in`, and stores a result that has one right value at `%to`."""

import functools
import itertools
import random
import struct
from collections.abc import Iterator
from dataclasses import dataclass

from lib.ir_text import I1, I32, Type, integer

ROUNDS = 16
#: The bytes of an operand or a result.
SLOT = 128
#: The bits of the exponent and of the fraction.
FORMATS = {"half": (5, 10), "bfloat": (8, 7), "float": (8, 23), "double": (11, 52), "fp128": (15, 112)}
#: Integers by their bytes; any floats; and small positive ones, whose sums and products are exact.
POOLS = ["1", "2", "4", "8", "16", *FORMATS, *(f"small {name}" for name in FORMATS)]

INTEGER_OPERATIONS = "add sub mul and or xor"
INTEGER_INTRINSICS = {
    1: "ctpop bitreverse vector.reverse",
    2: "smin smax umin umax sadd.sat uadd.sat ssub.sat usub.sat",
    3: "fshl fshr",
}
FLOAT_INTRINSICS = {
    1: "fabs sqrt floor ceil trunc rint nearbyint round roundeven canonicalize arithmetic.fence",
    2: "copysign minimum maximum minnum maxnum minimumnum maximumnum",
    3: "fma",
}
LIBRARY = {1: "sin cos tan exp exp2 exp10 log log2 log10 asin acos atan sinh cosh tanh", 2: "pow atan2"}


def splat(ty: Type, number: int) -> str:
    return f"splat ({ty.name} {number})" if ty.lanes else str(number)


def stored(ty: Type) -> Type:
    return ty if ty.is_float else ty.as_int(max(8, 1 << (ty.bits - 1).bit_length()))


@dataclass
class Case:
    name: str
    body: str
    is_for_gpus: bool


def element(pool: str, rng: random.Random) -> bytes:
    if pool.isdigit():
        bits = 8 * int(pool)
        edges = [0, 1, -1, 1 << bits - 1, (1 << bits - 1) - 1, rng.randrange(-9, 70), rng.getrandbits(bits // 2)]
        return (rng.choice([*edges, *[rng.getrandbits(bits)] * 4]) % (1 << bits)).to_bytes(bits // 8, "little")
    exponent, fraction = FORMATS[pool.removeprefix("small ")]
    top, one, rest = (1 << exponent) - 1, (1 << exponent - 1) - 1, rng.getrandbits(fraction)
    plain = (one + rng.randrange(-3, 12), rng.choice([rest, rest >> fraction - 3 << fraction - 3]))
    special = [(0, 0), (0, rest), (top, 0), (top, 1 << fraction - 1), (rng.randrange(top), rest)]
    sign, (power, rest) = rng.getrandbits(1), rng.choice([*special, *[plain] * 12])
    if pool.startswith("small"):
        sign, power, rest = 0, one + rng.randrange(-1, 2), 0
    return ((sign << exponent | power) << fraction | rest).to_bytes((1 + exponent + fraction) // 8, "little")


@functools.cache
def inputs() -> bytes:
    rng = random.Random(1)
    slots = (pool for pool in POOLS for _ in range(3 * ROUNDS))
    return b"".join(struct.pack(f"{SLOT}s", b"".join(element(pool, rng) for _ in range(SLOT))) for pool in slots)


def load(name: str, ty: Type, is_small: bool) -> str:
    pool = "small " * is_small + ty.name if ty.is_float else str(stored(ty).bits // 8)
    offset = (3 * POOLS.index(pool) + "xyz".index(name)) * ROUNDS * SLOT
    return f"""%{name}at = getelementptr i8, ptr addrspace(1) %in, i64 {offset}
        %{name}whole = load {stored(ty)}, ptr addrspace(1) %{name}at, align 16
        %{name} = {"bitcast" if ty == stored(ty) else "trunc"} {stored(ty)} %{name}whole to {ty}"""


def store(ty: Type, ignores_zero_sign: bool) -> str:
    """Any NaN is stored as zero."""
    plain = f"%plain = {'bitcast' if ty == stored(ty) else 'zext'} {ty} %r to {stored(ty)}"
    if ty.is_float:
        plain = f"""%none = fcmp {"ueq" if ignores_zero_sign else "uno"} {ty} %r, zeroinitializer
            %plain = select {ty.as_int(1)} %none, {ty} zeroinitializer, {ty} %r"""
    return f"{plain}\nstore {stored(ty)} %plain, ptr addrspace(1) %to, align 16"


def case(name: str, operands: list[Type], result: Type, text: str, is_small: bool = False) -> Case:
    loads = [load(letter, ty, is_small) for letter, ty in zip("xyz", operands)]
    body = "\n".join([*loads, text, store(result, bool({"minnum", "maxnum", "fmin", "fmax"} & set(name.split("."))))])
    types = " ".join(map(str, dict.fromkeys([*operands, result])))
    is_approximate = any(name in names.split() for names in LIBRARY.values()) or name == "powi"
    return Case(f"{name} {types}", body, "fp128" not in types and not is_approximate)


def call(name: str, operands: list[Type], result: Type, more: str = "", is_small: bool = False) -> Case:
    args = ", ".join(f"{ty} %{letter}" for letter, ty in zip("xyz", operands))
    return case(name, operands, result, f"%r = call {result} @llvm.{name}({args}{more})", is_small)


def members(name: str, operands: list[Type], results: list[Type]) -> Iterator[Case]:
    """Each result of an intrinsic that has two."""
    args, pair = ", ".join(f"{ty} %{letter}" for letter, ty in zip("xyz", operands)), f"{{{results[0]}, {results[1]}}}"
    for index, result in enumerate(results):
        text = f"%both = call {pair} @llvm.{name}({args})\n%r = extractvalue {pair} %both, {index}"
        yield case(f"{name}.{index}", operands, result, text, is_small=(name, index) == ("frexp", 1))


def calls(table: dict[int, str], ty: Type, is_small: bool = False) -> Iterator[Case]:
    names = ((name, count) for count, names in table.items() for name in names.split())
    return (call(name, [ty] * count, ty, "", is_small) for name, count in names if ty.lanes or "vector" not in name)


def integers(ty: Type) -> Iterator[Case]:
    mask, two = ty.as_int(1), [ty, ty]
    yield from (case(op, two, ty, f"%r = {op} {ty} %x, %y") for op in INTEGER_OPERATIONS.split())
    yield from calls(INTEGER_INTRINSICS, ty)
    # llc-22 is wrong for vectors of i64.
    yield from [call("clmul", two, ty)] * (ty.bits != 64 or not ty.lanes)
    yield from (call(name, [ty], ty, ", i1 false") for name in ("abs", "ctlz", "cttz"))
    yield from (call(name, two, ty.as_int(8)) for name in ("scmp", "ucmp"))
    yield from (case(test, two, mask, f"%r = icmp {test} {ty} %x, %y") for test in ("eq", "ne", "ult", "sge", "sgt"))
    for sign, op in itertools.product("su", ("add", "sub", "mul")):
        yield from members(f"{sign}{op}.with.overflow", two, [ty, mask])
    for name in ["add", "mul", "and", "or", "xor", "smin", "smax", "umin", "umax"] * bool(ty.lanes):
        yield call(f"vector.reduce.{name}", [ty], ty.element)
    if ty.bits == 1:
        return
    yield from [call("bswap", [ty], ty)] * (ty.bits % 16 == 0)
    yield from (call(name, two, ty, ", i32 0") for name in ("smul.fix", "smul.fix.sat"))
    yield from (call(name, two, ty, ", i32 3") for name in ("smul.fix", "umul.fix", "smul.fix.sat", "umul.fix.sat"))
    count = f"%n = urem {ty} %y, {splat(ty, ty.bits)}\n"
    for op in "shl", "lshr", "ashr":
        yield case(op, two, ty, f"{count}%r = {op} {ty} %x, %n")
        yield case(f"{op}.5", [ty], ty, f"%r = {op} {ty} %x, {splat(ty, 5)}")
    for name in "sshl.sat", "ushl.sat":
        yield case(name, two, ty, f"{count}%r = call {ty} @llvm.{name}({ty} %x, {ty} %n)")
    divisor = f"%odd = or {ty} %y, {splat(ty, 1)}\n%n = and {ty} %odd, {splat(ty, -3)}\n"
    for op in "udiv", "sdiv", "urem", "srem":
        yield case(op, two, ty, f"{divisor}%r = {op} {ty} %x, %n")
        yield from (case(f"{op}.{n}", [ty], ty, f"%r = {op} {ty} %x, {splat(ty, n)}") for n in (7, -8))


def floats(ty: Type) -> Iterator[Case]:
    mask, word, two, one = ty.as_int(1), ty.as_int(32), [ty, ty], ty.element
    yield from (case(op, two, ty, f"%r = {op} {ty} %x, %y") for op in ("fadd", "fsub", "fmul", "fdiv", "frem"))
    yield case("fneg", [ty], ty, f"%r = fneg {ty} %x")
    yield from calls(FLOAT_INTRINSICS, ty)
    yield from calls({**LIBRARY, 3: "fmuladd"}, ty, is_small=True)
    yield case("powi", [ty], ty, f"%r = call {ty} @llvm.powi({ty} %x, i32 -3)", is_small=True)
    yield from (case(test, two, mask, f"%r = fcmp {test} {ty} %x, %y") for test in ("oeq", "one", "ult", "oge", "uno"))
    yield from (call("is.fpclass", [ty], mask, f", i32 {classes}") for classes in (3, 144, 264, 516, 636))
    scale = f"%n = srem {word} %y, {splat(word, 20)}\n%r = call {ty} @llvm.ldexp({ty} %x, {word} %n)"
    yield case("ldexp", [ty, word], ty, scale)
    yield from members("frexp", [ty], [ty, word])
    yield from members("modf", [ty], two)
    yield from (call(name, [ty], ty.as_int(64), is_small=True) for name in ("lrint", "llrint", "lround", "llround"))
    if ty.lanes:
        yield from (call(f"vector.reduce.{name}", [ty], one) for name in ("fmin", "fmax", "fminimum", "fmaximum"))
        for op, flags in itertools.product(("fadd", "fmul"), ("", "reassoc")):
            text = f"%r = call {flags} {one} @llvm.vector.reduce.{op}({one} %x, {ty} %y)"
            yield case(f"vector.reduce.{op}{flags}", [one, ty], one, text, is_small=bool(flags))


def moves(ty: Type) -> Iterator[Case]:
    mask, one, word = ty.as_int(1), ty.element, I32
    for test in dict.fromkeys([mask, I1]):
        yield case("select", [test, ty, ty], ty, f"%r = select {test} %x, {ty} %y, {ty} %z")
    if not ty.lanes:
        return
    lane = f"%n = urem i32 %y, {ty.lanes}\n"
    yield case("extract", [ty, word], one, f"{lane}%r = extractelement {ty} %x, i32 %n")
    yield case("insert", [ty, word, one], ty, f"{lane}%r = insertelement {ty} %x, {one} %z, i32 %n")
    yield call("experimental.vector.compress", [ty, mask, ty], ty)
    if ty.total_bits in (8, 16, 32, 64, 128):
        whole = integer(ty.total_bits)
        yield case("bitcast", [ty], whole, f"%r = bitcast {ty} %x to {whole}")
        yield case("bitcast", [whole], ty, f"%r = bitcast {whole} %x to {ty}")
    if ty == stored(ty):
        place = "ptr addrspace(1) align 16"
        for name in "masked.load", "masked.expandload":
            yield case(name, [ty, mask, ty], ty, f"%r = call {ty} @llvm.{name}({place} %xat, {mask} %y, {ty} %z)")
        for name in "masked.store", "masked.compressstore":
            text = f"call void @llvm.{name}({ty} %x, {place} %to, {mask} %y)\n%r = load {ty}, ptr addrspace(1) %to, align 16"
            yield case(name, [ty, mask], ty, text)


def conversions(source: Type, to: Type) -> Iterator[Case]:
    def cast(op: str, is_small: bool = False) -> Case:
        return case(op, [source], to, f"%r = {op} {source} %x to {to}", is_small)

    if source.is_float and not to.is_float:
        yield from (call(f"fpto{sign}i.sat", [source], to) for sign in "su")
        yield from (cast(f"fpto{sign}i", is_small=True) for sign in "su" if to.bits > 1)
    elif to.is_float and not source.is_float:
        yield from map(cast, ["sitofp", "uitofp"])
    elif source.bits > to.bits:
        yield cast("fptrunc" if to.is_float else "trunc")
    elif source.bits < to.bits:
        yield from map(cast, ["fpext"] if to.is_float else ["zext", "sext"])


def cases() -> Iterator[Case]:
    elements = [*map(integer, (1, 8, 16, 24, 32, 64, 128)), *(Type(name, 1 + sum(FORMATS[name])) for name in FORMATS)]
    for lanes in 0, 1, 2, 3, 4, 8, 16:
        types = [ty.times(lanes) for ty in elements if lanes <= (2 if ty.bits == 128 else 8 * SLOT // stored(ty).bits)]
        for ty in types:
            yield from floats(ty) if ty.is_float else integers(ty)
            yield from moves(ty)
            yield from (case for to in types for case in conversions(ty, to))
