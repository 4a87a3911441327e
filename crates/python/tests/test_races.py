"""Kernels that are right, each with the mistakes that make it race. `BUG` picks one, and "" is the right kernel."""

import re
from pathlib import Path

import numpy as np
import planish
import pytest
import triton
import triton.language as tl
from planish.triton import simulate

pytestmark = pytest.mark.usefixtures("triton_plug_in")
GROUPS, N = 6, 512


@triton.jit
def accumulate(x, out, words, N: tl.constexpr, BUG: tl.constexpr):
    group, i = tl.program_id(0), tl.arange(0, N)
    row = tl.load(x + group * N + i)
    if BUG == "rows":
        tl.store(out + i, tl.load(out + i) + row)
    elif BUG == "total":
        tl.store(out, tl.load(out) + tl.sum(row))
    elif BUG == "maximum":
        tl.store(out, tl.maximum(tl.load(out), tl.max(row) + group))
    elif BUG == "histogram":
        tl.store(words + row.to(tl.int32) % 64, tl.load(words + row.to(tl.int32) % 64) + 1)
    elif BUG == "ticket":
        ticket = tl.load(words)
        tl.store(words, ticket + 1)
        tl.store(out + ticket % 6 * N + i, row)
    elif BUG == "exchange":
        tl.atomic_xchg(words, tl.load(words) + 1)
    elif BUG == "halves":
        halves = out.to(tl.pointer_type(tl.float16))
        tl.store(halves + i, tl.load(halves + i) + row.to(tl.float16))
    elif BUG == "cleared by one group":
        if group == 0:
            tl.store(out + i, 1.0)
        tl.atomic_add(out + i, row, sem="relaxed")
    elif BUG == "read by the last group":
        tl.atomic_add(out + i, row, sem="relaxed")
        if group == tl.num_programs(0) - 1:
            tl.store(out + N + i, tl.load(out + i))
    else:
        tl.atomic_add(out + i, row, sem="relaxed")
        tl.atomic_max(out + N, tl.max(row))
        tl.atomic_add(out.to(tl.pointer_type(tl.float16)) + 4 * N + i % 3, 1.0, sem="relaxed")
        tl.store(out + 3 * N + tl.atomic_add(words, 1), 1.0)
        # Every group stores the same.
        tl.store(out + 4 * N + i, i.to(tl.float32))


@triton.jit
def partition(x, out, words, N: tl.constexpr, BUG: tl.constexpr):
    group, i = tl.program_id(0), tl.arange(0, N)
    at = group * N + i
    if BUG == "no group in the address":
        tl.store(out + i, tl.load(x + at))
    elif BUG == "tiles overlap by one":
        tl.store(out + group * (N - 1) + i, tl.load(x + at))
    elif BUG == "no mask on a short row":
        tl.store(out + group * 500 + i, tl.load(x + at))
    elif BUG == "bytes overlap":
        tl.store(out.to(tl.pointer_type(tl.int8)) + group * (N - 1) + i, (group + 1).to(tl.int8))
    elif BUG == "stencil in place":
        tl.store(x + at, tl.load(x + at) + tl.load(x + (group + 1) % 6 * N + i))
    elif BUG == "reversed in place":
        tl.store(x + at, tl.load(x + (5 - group) * N + i))
    elif BUG == "prefix from the group before":
        before = tl.load(out + group - 1, group > 0, 0.0)
        tl.store(out + group, before + tl.sum(tl.load(x + at)))
    else:
        tl.store(out + group * 499 + i, tl.load(x + at), i < 499)
        tl.store(words.to(tl.pointer_type(tl.int8)) + i * 6 + group, (group + 1).to(tl.int8))
        tl.store(x + at, tl.load(x + at) + 1)


@triton.jit
def exchange(x, out, words, N: tl.constexpr, BUG: tl.constexpr):
    first, i = tl.program_id(0) * N, tl.arange(0, N)
    tl.store(out + first + i, tl.load(x + first + i))
    if BUG != "before the loads":
        tl.debug_barrier()
    mirrored = tl.load(out + first + N - 1 - i)
    if BUG != "before the second stores":
        tl.debug_barrier()
    tl.store(out + first + i, mirrored * 2)
    if BUG != "between two stores":
        tl.debug_barrier()
    tl.store(out + first + (i + 256) % N, mirrored * 3)
    for _ in range(2):
        tl.debug_barrier()
        shifted = tl.load(out + first + (i + 128) % N)
        if BUG != "in a loop":
            tl.debug_barrier()
        tl.store(out + first + i, shifted + 1)


@triton.jit
def publish(x, out, words, N: tl.constexpr, BUG: tl.constexpr):
    """Each group waits for the one before, and adds its row to that one's result."""
    group, i = tl.program_id(0), tl.arange(0, N)
    row = tl.load(x + group * N + i)
    if group > 0:
        if BUG == "waits for the wrong group":
            while tl.atomic_add(words, 0, sem="acquire") == 0:
                pass
        elif BUG != "does not wait":
            while tl.atomic_add(words + group - 1, 0, sem="relaxed" if BUG == "no acquire" else "acquire") == 0:
                pass
        row += tl.load(out + (group - 1) * N + i)
    if BUG == "flag before the data":
        tl.atomic_xchg(words + group, 1, sem="release")
    tl.store(out + group * N + i, row)
    if BUG != "no release or barrier" and BUG != "plain flag":
        tl.debug_barrier()
    if BUG == "plain flag":
        tl.store(words + group, 1)
    elif BUG != "flag before the data":
        tl.atomic_xchg(words + group, 1, sem="relaxed" if BUG == "no release or barrier" else "release")


@triton.jit
def publish_word(x, out, words, N: tl.constexpr, BUG: tl.constexpr):
    group = tl.program_id(0)
    if group == 0:
        tl.store(out, tl.load(x) + 1)
        tl.atomic_xchg(words, 1, sem="relaxed" if BUG == "no release" else "release")
    else:
        while tl.atomic_cas(words, 1, 1, sem="acquire") == 0:
            pass
        tl.store(out + group, tl.load(out) + group)


@triton.jit
def locked(x, out, words, N: tl.constexpr, BUG: tl.constexpr):
    group, i = tl.program_id(0), tl.arange(0, N)
    lock = words + (group % 2 if BUG == "two locks" else 0)
    if BUG == "loads before the lock":
        old = tl.load(out + i)
    if BUG == "relaxed":
        # Triton 3.6 makes every such compare-and-swap acquire.
        while tl.atomic_xchg(lock, 1, sem="relaxed") == 1:
            pass
    else:
        while tl.atomic_cas(lock, 0, 1) == 1:
            pass
    if BUG != "loads before the lock":
        old = tl.load(out + i)
    if BUG == "unlocks early":
        tl.debug_barrier()
        tl.atomic_xchg(lock, 0)
    tl.store(out + i, old + tl.load(x + group * N + i))
    tl.debug_barrier()
    if BUG != "unlocks early":
        tl.atomic_xchg(lock, 0, sem="relaxed" if BUG == "relaxed" else "acq_rel")


@triton.jit
def last_one_sums(x, out, words, N: tl.constexpr, BUG: tl.constexpr):
    group, i = tl.program_id(0), tl.arange(0, N)
    if BUG == "counts first":
        count = tl.atomic_add(words, 1)
    tl.store(out + group * N + i, tl.load(x + group * N + i))
    tl.debug_barrier()
    if BUG != "counts first":
        count = tl.atomic_add(words, 1, sem="relaxed" if BUG == "relaxed" else "acq_rel")
    if count == tl.num_programs(0) - 1:
        total = tl.zeros([N], tl.float32)
        for other in range(tl.num_programs(0)):
            total += tl.load(out + other * N + i)
        tl.store(x + i, total)
        tl.store(words, 0)


@triton.jit
def look_back(x, out, words, N: tl.constexpr, BUG: tl.constexpr):
    """A scan in one pass. A group's state is 1 once its own sum is known, and 2 once its prefix is."""
    group, i = tl.num_programs(0) - 1 - tl.program_id(0), tl.arange(0, N)
    row = tl.load(x + group * N + i)
    order: tl.constexpr = "relaxed" if BUG == "no release" else "release"
    tl.store(out + 2 * group, tl.sum(row))
    tl.atomic_xchg(words + group, 1, sem=order)
    before, other = 0.0, group - 1
    while other >= 0:
        state = tl.atomic_add(words + other, 0, sem="acquire")
        if state > 0:
            before += tl.load(out + 2 * other + state - 1)
            other = tl.where(state == 2, -1, other - 1)
    tl.store(out + 2 * group + 1, before + tl.sum(row))
    tl.atomic_xchg(words + group, 2, sem=order)
    tl.store(x + group * N + i, before + tl.cumsum(row))


KERNELS = [accumulate, partition, exchange, publish, publish_word, locked, last_one_sums, look_back]
CPUS = ["gfx942", "gfx1100", "gfx1201", "gfx950", "gfx90a"]
PLANTED = [(kernel, bug) for kernel in KERNELS for bug in dict.fromkeys(re.findall(r'BUG [!=]= "([^"]+)"', kernel.src))]


def run(kernel, bug, cpu):
    x = np.random.default_rng(1).integers(1, 200, (GROUPS, N)).astype(np.float32)
    out, words = np.zeros((GROUPS, N), np.float32), np.zeros(GROUPS * N, np.int32)
    rows = x.copy()
    simulate(kernel[(GROUPS,)], cpu, strict=True)(x, out, words, N, bug)
    return rows, x, out


@pytest.mark.parametrize(("index", "case"), list(enumerate(PLANTED)), ids=[f"{k.__name__}-{bug}" for k, bug in PLANTED])
def test_a_planted_race_is_reported(index, case):
    with pytest.raises(planish.KernelFault, match="race: it") as caught:
        run(*case, CPUS[index % 4])
    assert caught.value.rule == "global-race"
    assert Path(caught.value.file) == Path(__file__)


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: kernel.__name__)
def test_a_right_kernel_is_silent(kernel, cpu):
    rows, x, out = run(kernel, "", cpu)
    got, wanted = {
        accumulate: (out[0], rows.sum(0)),
        partition: (x, rows + 1),
        exchange: (out, rows[:, ::-1] * 3 + 2),
        publish: (out, rows.cumsum(0)),
        publish_word: (out[0, :GROUPS], rows[0, 0] + 1 + np.arange(GROUPS)),
        locked: (out[0], rows.sum(0)),
        last_one_sums: (x[0], rows.sum(0)),
        look_back: (x.ravel(), rows.cumsum()),
    }[kernel]
    np.testing.assert_array_equal(got, wanted)


def test_a_report_names_both_lines_and_the_element():
    with pytest.raises(planish.KernelFault) as caught:
        run(partition, "tiles overlap by one", "gfx942")
    text = str(caught.value)
    assert "race: it writes out[0, 511] of shape (6, 512), which wave 3 of group (0, 0, 0) writes" in text
    assert text.count(f"test_races.py:{caught.value.line}") == 3
    assert text.endswith("tl.store(out + group * (N - 1) + i, tl.load(x + at))")


@triton.jit
def bump(at):
    tl.store(at, tl.load(at) + 1)


@triton.jit
def bump_through_a_call(x):
    bump(x)


def test_a_report_follows_inlined_calls():
    line = bump.fn.__code__.co_firstlineno + 2
    with pytest.raises(planish.KernelFault, match=rf"races.py:{line}, called from test_races.py:{line + 5}\)"):
        simulate(bump_through_a_call[(2,)], "gfx1100", strict=True)(np.zeros(1, np.int32))


@triton.jit
def acquires_as_it_leaves(total, lock):
    while tl.atomic_cas(lock, 0, 1, sem="relaxed") == 1:
        pass
    tl.store(total, tl.load(total) + 1)
    tl.debug_barrier()
    tl.atomic_xchg(lock, 0, sem="acq_rel")


@pytest.mark.parametrize("cpu", ["gfx942", "gfx1100"])
def test_groups_that_invalidate_afterwards_leave_nothing_stale(cpu):
    total = np.zeros(1, np.int32)
    simulate(acquires_as_it_leaves[(9,)], cpu, strict=True)(total, np.zeros(1, np.int32))
    assert total[0] == 9


def test_groups_that_share_a_lock_do_not_queue_for_it():
    def instructions(groups):
        return simulate(acquires_as_it_leaves[(groups,)], "gfx950")(
            np.zeros(1, np.int32), np.zeros(1, np.int32)
        ).instructions

    assert instructions(200) == 10 * instructions(20)
