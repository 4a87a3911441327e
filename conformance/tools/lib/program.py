"""A small language for GPU programs: pointers to all kinds of memory, calls under divergence, waves and atomics.

Every program has one meaning. Values are unsigned words, and expressions have no effects. Each lane has rows of memory
to itself, in global memory, in LDS and on the stack. What lanes share is only updated in ways that commute.
"""

from __future__ import annotations

from dataclasses import dataclass, field

#: The bytes of a row.
ROW = 64
#: How many rows a lane has in global memory, and in LDS.
ROWS = 2
#: The update of each pair of shared words. There is one such table in global memory, and one in LDS.
TOTALS = ("add", "sub", "xor", "or", "umax", "max", "fadd", "ticket")


@dataclass(frozen=True)
class Number:
    value: int


@dataclass(frozen=True)
class Variable:
    name: str
    #: An assignment keeps only so many.
    bits: int = 32


@dataclass(frozen=True)
class LaneId:
    """The work-item's number in its group."""


@dataclass(frozen=True)
class Binary:
    """`op` is LLVM's name, or "mulhi". A shift's count is taken modulo 32, and a divisor is made odd."""

    op: str
    a: Expression
    b: Expression


@dataclass(frozen=True)
class Choice:
    condition: Condition
    a: Expression
    b: Expression


@dataclass(frozen=True)
class Load:
    """Of more than one word, it gives the sum."""

    place: Place
    is_volatile: bool


@dataclass(frozen=True)
class Modified:
    """A float intrinsic with modifiers, on numbers for which it is exact, as 16 times its result.

    Each operand is `(word & 15) / 2 - 4`, made positive if its sign has "|" and then negated if it has "-".
    """

    name: str
    operands: tuple[Expression, ...]
    signs: tuple[str, ...]
    #: "", "-", "clamp" or "double".
    result: str


Expression = Number | Variable | LaneId | Binary | Choice | Load | Modified


@dataclass(frozen=True)
class Compare:
    predicate: str
    a: Expression
    b: Expression


@dataclass(frozen=True)
class Logic:
    op: str
    a: Condition
    b: Condition


@dataclass(frozen=True)
class LiesIn:
    space: str
    pointer: Pointer


Condition = Compare | Logic | LiesIn


@dataclass(frozen=True)
class Row:
    """Of the lane, in "global", "shared" or "private" memory. A private row belongs to the function that names it."""

    space: str
    number: int


@dataclass(frozen=True)
class PointerVariable:
    name: str


@dataclass(frozen=True)
class PointerChoice:
    condition: Condition
    a: Pointer
    b: Pointer


Pointer = Row | PointerVariable | PointerChoice


@dataclass(frozen=True)
class Place:
    """An element of a row. The index is taken modulo their number."""

    pointer: Pointer
    size: int
    index: Expression


@dataclass(eq=False)
class Assign:
    target: Variable
    value: Expression


@dataclass(eq=False)
class Point:
    target: PointerVariable
    pointer: Pointer


@dataclass(eq=False)
class Store:
    """Word N of a wide place gets the value plus N."""

    place: Place
    value: Expression
    is_volatile: bool


@dataclass(eq=False)
class Move:
    """`memmove`, to the start of one row from `offset` in another, or in the same."""

    target: Pointer
    source: Pointer
    offset: int
    size: int


@dataclass(eq=False)
class Atomic:
    """An update of the lane's own word. The target gets the old value."""

    target: Variable
    op: str
    place: Place
    value: Expression
    ordering: str


@dataclass(eq=False)
class Contribute:
    """An update of one of a pair of shared words, in LDS if the condition holds.

    "ticket" counts in the first word of its pair, and adds the square of the count that it finds to the second.
    """

    op: str
    space: str | Condition
    index: Expression
    value: Expression


@dataclass(eq=False)
class Wave:
    """An operation over the active lanes of a wave. `program_model` says what each does."""

    target: Variable
    op: str
    value: Expression
    other: Expression


@dataclass(eq=False)
class Exchange:
    """Between two barriers, reads a word of a later lane's first row in LDS. All lanes come here."""

    target: Variable
    distance: int
    word: int


@dataclass(eq=False)
class Call:
    """Each lane calls the function that its selector picks. With `in_unison`, `inreg` values are the first lane's."""

    targets: list[Variable]
    callees: list[Function]
    selector: Expression
    values: list[Expression]
    pointers: list[Pointer]
    in_unison: bool


@dataclass(eq=False)
class If:
    condition: Condition
    then: list[Statement]
    otherwise: list[Statement]


@dataclass(eq=False)
class Switch:
    """On the value modulo 4. With fewer cases, the other lanes do nothing."""

    value: Expression
    cases: list[list[Statement]]


@dataclass(eq=False)
class Loop:
    """Runs `count & 3` times."""

    counter: Variable
    count: Expression
    body: list[Statement]


@dataclass(eq=False)
class Leave:
    """A conditional "break", "continue" or "return"."""

    how: str
    condition: Condition


Statement = Assign | Point | Store | Move | Atomic | Contribute | Wave | Exchange | Call | If | Switch | Loop | Leave


@dataclass(frozen=True)
class Signature:
    """Besides these, every function is handed the lane's global rows."""

    inreg: tuple[bool, ...]
    pointers: int
    results: int


@dataclass(eq=False)
class Function:
    """Its first variables and pointers are its parameters. Result N is a hash of every Nth variable."""

    name: str
    signature: Signature
    variables: list[Variable]
    pointers: list[PointerVariable]
    #: For each private row, whether its size is only known at run time. It starts as a copy of the first global row.
    arrays: list[bool]
    attribute: str = ""
    is_internal: bool = True
    #: Gives the other variables and pointers their first values.
    prologue: list[Statement] = field(default_factory=list)
    body: list[Statement] = field(default_factory=list)


@dataclass
class Program:
    """One group runs the kernel, whose parameters are a scalar argument and the lane's number.

    It ends by storing its result in the first word of its first global row, adding its rows in LDS to those in global
    memory, and copying out the shared words.
    """

    functions: list[Function]
    kernel: Function
    lanes: int
    scalar: int


def blocks_of(statement: Statement) -> list[list[Statement]]:
    match statement:
        case If(_, then, otherwise):
            return [then, otherwise]
        case Switch(_, cases):
            return cases
        case Loop(_, _, body):
            return [body]
    return []
