import gc
import os
import signal
import threading

import numpy as np
import planish
import pytest

SOURCE = """
@count = addrspace(1) externally_initialized global i32 5

define amdgpu_kernel void @bump(ptr addrspace(1) %out) {
  %old = atomicrmw add ptr addrspace(1) @count, i32 1 monotonic
  store i32 %old, ptr addrspace(1) %out
  ret void
}

define amdgpu_kernel void @put(ptr addrspace(1) %out, i64 %index) {
  %to = getelementptr i64, ptr addrspace(1) %out, i64 %index
  store ptr addrspace(1) %out, ptr addrspace(1) %to
  ret void
}

define amdgpu_kernel void @chase(ptr addrspace(1) %table) {
  %next = load ptr addrspace(1), ptr addrspace(1) %table
  %last = load ptr addrspace(1), ptr addrspace(1) %next
  store i64 7, ptr addrspace(1) %last
  ret void
}

define amdgpu_kernel void @shift(ptr addrspace(1) %x, i32 %by) {
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %to = getelementptr [64 x i32], ptr addrspace(1) %x, i32 %group, i32 %lane
  %from = getelementptr i32, ptr addrspace(1) %to, i32 %by
  %old = load i32, ptr addrspace(1) %from
  %new = add i32 %old, 1
  store i32 %new, ptr addrspace(1) %to
  ret void
}

define amdgpu_kernel void @spin(ptr addrspace(1) %x) {
  br label %again
again:
  store volatile i32 1, ptr addrspace(1) %x
  br label %again
}
"""
CODE = planish.compile(SOURCE, "gfx942", filetype="hsaco")


def launch(name, *args, groups=1, size=1, **settings):
    device = settings.pop("device", None) or planish.Device(**settings)
    return device.launch(device.load(CODE).kernels[name], groups, size, args)


def test_a_variable_outlives_a_launch_and_its_module():
    device, out = planish.Device(), np.zeros(1, np.int32)
    module = device.load(CODE)
    count = module.variable("count").view(np.int32)
    for expected in 5, 6:
        device.launch(module.kernels["bump"], 1, 1, [out])
        assert out[0] == expected
    del module
    gc.collect()
    launch("bump", out, device=device)
    assert (count[0], out[0]) == (7, 5)


def test_a_kernel_describes_itself():
    kernel = planish.Device().load(CODE).kernels["shift"]
    assert [(parameter.name, parameter.size) for parameter in kernel.parameters] == [("x", 8), ("by", 4)]
    assert kernel.vgprs > 0 and (kernel.processor, kernel.wave_size, kernel.scratch_bytes) == ("gfx942", 64, 0)
    assert [kernel.occupancy(256, lds) for lds in (0, 32 << 10, 65 << 10)] == [8, 2, 0]
    with pytest.raises(planish.LaunchError, match="another device"):
        planish.Device().launch(kernel, 1, 1, [None, 0])


def test_a_kernel_sees_the_hosts_address():
    out = np.zeros(3, np.int64)
    launch("put", out, 2)
    assert out[2] == out.ctypes.data


def test_pointers_lead_through_mapped_memory():
    device, last = planish.Device(), np.zeros(1, np.int64)
    middle = device.allocate(8).view(np.int64)
    middle[0] = last.ctypes.data
    table = np.array([middle.ctypes.data])
    with pytest.raises(planish.KernelFault, match="out of bounds"):
        launch("chase", table, device=device)
    device.map(last)
    launch(
        "chase",
        table.ctypes.data,
        device=planish.Device(find_memory=lambda: map(planish.Pointer.of, (table, middle, last))),
    )
    assert last[0] == 7
    last[0] = 0
    launch("chase", table, device=device)
    assert last[0] == 7


def test_an_overrun_into_another_buffer_is_found():
    both, device = np.zeros(8, np.int64), planish.Device()
    device.map(both[4:], "neighbour")
    with pytest.raises(planish.KernelFault, match="lands in neighbour") as caught:
        launch("put", both[:4], 5, device=device)
    assert caught.value.rule == "stray-pointer" and not both.any()
    device.rules = {"stray-pointer": "off"}
    launch("put", both[:4], 5, device=device)
    assert both[5]


def test_a_fault_gives_the_index_and_undoes_every_store():
    x = np.arange(5 * 64, dtype=np.int32).reshape(5, 64)
    with pytest.raises(planish.KernelFault, match=r"\(x\)\[5, 0\] of shape \(5, 64\)") as caught:
        launch("shift", x, 0, groups=6, size=64)
    assert caught.value.rule == "out-of-bounds-read"
    np.testing.assert_array_equal(x.ravel(), np.arange(5 * 64))


def test_a_rule_can_be_a_warning_or_off():
    x = np.zeros(70, np.int32)
    rules = {"out-of-bounds-read": "off", "out-of-bounds-write": "warn"}
    with pytest.warns(planish.PlanishWarning, match=r"\[out-of-bounds-write\]") as caught:
        launch("shift", x[:60], 0, size=64, strict=True, rules=rules)
    assert len(caught) == 1 and x.tolist() == [1] * 60 + [0] * 10
    with pytest.raises(planish.LaunchError, match="no rule 'races'"):
        planish.Device(rules={"races": "off"})


@pytest.mark.filterwarnings("ignore:.*race")
@pytest.mark.parametrize("by", [0, 64, -64])
def test_results_do_not_depend_on_the_threads(by):
    results = [np.arange(64 * 9002, dtype=np.int32) % 7 for _ in range(2)]
    for x, threads in zip(results, (1, 3), strict=True):
        whole = planish.Pointer.of(x)
        launch("shift", whole._replace(address=whole.address + 256), by, groups=9000, size=64, threads=threads)
    np.testing.assert_array_equal(*results)
    assert results[0][-65] == {0: 1 + (64 * 9001 - 1) % 7, 64: 1 + (64 * 9002 - 1) % 7, -64: 9000 + 63 % 7}[by]


def test_a_rehearsal_lists_the_changes_and_makes_none():
    device, x = planish.Device(), np.arange(100, dtype=np.int32)
    kernel = device.load(CODE).kernels["shift"]
    [change] = device.rehearse(kernel, 1, 40, [x[3:], 0])
    assert (change.address, change.before, change.after) == (
        x[3:].ctypes.data,
        x[3:43].tobytes(),
        (x[3:43] + 1).tobytes(),
    )
    assert device.launch(kernel, 1, 40, [x[3:], 0], record=True).changes == [change]


@pytest.mark.usefixtures("interruptible")
def test_a_signal_stops_a_launch_and_undoes_it():
    x = np.zeros(1, np.int32)
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        launch("spin", x, step_limit=2**62)
    assert not x.any()


def test_what_the_finder_raises_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        launch("put", 4096, 0, find_memory=lambda: 1 / 0)
