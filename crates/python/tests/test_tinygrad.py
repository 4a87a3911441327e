import ctypes
import os
import pickle
import subprocess
import sys

import numpy as np
import planish.tinygrad
import pytest
from tinygrad import Tensor, dtypes
from tinygrad.device import Compiled, CompileError
from tinygrad.runtime.autogen import amdgpu_kd, hsa
from tinygrad.runtime.ops_amd import AMDDevice
from tinygrad.runtime.support.elf import elf_loader

RANDOM = np.random.default_rng(2)
SUPPLIED = (
    hsa.AMD_KERNEL_CODE_PROPERTIES_ENABLE_SGPR_PRIVATE_SEGMENT_BUFFER
    | hsa.AMD_KERNEL_CODE_PROPERTIES_ENABLE_SGPR_DISPATCH_PTR
    | hsa.AMD_KERNEL_CODE_PROPERTIES_ENABLE_SGPR_KERNARG_SEGMENT_PTR
)


def check_loader_rules(code):
    """What tinygrad's AMDProgram does with a code object, short of a GPU."""
    image, sections, relocations = elf_loader(code)
    start = {section.name: section.header.sh_addr for section in sections}
    layout = amdgpu_kd.llvm_amdhsa_kernel_descriptor_t
    descriptor = layout.from_buffer_copy(bytes(image[start[".rodata"] :][: ctypes.sizeof(layout)]))
    assert not relocations
    assert start[".rodata"] + descriptor.kernel_code_entry_byte_offset == start[".text"]
    assert descriptor.kernel_code_properties & 0x7F & ~SUPPLIED == 0 and descriptor.kernarg_preload == 0


@pytest.mark.parametrize("cpu", ["gfx1100", "gfx942", "gfx1201"])
def test_expressions_give_numpys_values(cpu, monkeypatch):
    loaded, load = [], planish.Device.load
    monkeypatch.setattr(planish.Device, "load", lambda self, code: loaded.append(code) or load(self, code))
    planish.tinygrad.simulate(cpu)
    a, b = RANDOM.standard_normal((2, 32, 32)).astype(np.float16)
    scores = Tensor(a).matmul(Tensor(b), dtype=dtypes.float32).softmax().numpy()
    expected = np.exp(a.astype(np.float64) @ b.astype(np.float64))
    np.testing.assert_allclose(scores, expected / expected.sum(1, keepdims=True), rtol=2e-3, atol=1e-6)
    numbers = RANDOM.integers(-99, 99, 70, np.int32)
    np.testing.assert_array_equal(Tensor(numbers)[3:].cumsum().numpy(), numbers[3:].cumsum())
    assert loaded and all(cpu.encode() in code for code in loaded)
    for code in loaded:
        check_loader_rules(code)
    assert any(("v_mfma" if cpu == "gfx942" else "v_wmma") in planish.disassemble(code) for code in loaded)


def test_emulated_floats_multiply_without_tensor_cores():
    planish.tinygrad.simulate("gfx942")
    a, b = RANDOM.integers(-2, 3, (2, 32, 32)).astype(np.float32)
    left, right = (Tensor(matrix).cast(dtypes.fp8e5m2).realize() for matrix in (a, b))
    np.testing.assert_array_equal(left.matmul(right, dtype=dtypes.float32).numpy(), a @ b)


def test_a_kernel_is_loaded_once_and_works_in_place(monkeypatch):
    loaded, load = [], planish.Device.load
    monkeypatch.setattr(planish.Device, "load", lambda self, code: loaded.append(code) or load(self, code))
    planish.tinygrad.simulate("gfx1100")
    numbers = np.arange(5, dtype=np.int32)
    tensor = Tensor.from_blob(numbers.ctypes.data, (5,), dtype=dtypes.int32, device="AMD")
    for _ in range(3):
        tensor.assign(tensor * 2).realize()
    assert numbers.tolist() == [0, 8, 16, 24, 32] and len(loaded) == 1


def test_a_script_runs_on_the_sessions_gpu(tmp_path):
    script = tmp_path / "script.py"
    script.write_text("""
from tinygrad import Device, Tensor
print(Device.DEFAULT, Device.default.renderer.target.arch, (Tensor([1, 2], device="AMD:1").to("AMD") * 3).tolist())
""")
    command = [sys.executable, "-m", "planish", "--gpu", "gfx942", script]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stdout.startswith("AMD gfx942 [3, 6]\n")


def test_enable_leaves_amd_devices_no_other_compiler():
    planish.tinygrad.enable()
    amd = AMDDevice.__new__(AMDDevice)
    Compiled.__init__(amd, "AMD", None, [object], None, arch="gfx1100")
    in_a_worker = pickle.loads(pickle.dumps(amd.renderer))
    assert "planish" in in_a_worker.compiler.cachekey
    with pytest.raises(CompileError, match="1:1: "):
        in_a_worker.compiler.compile("nonsense")


def test_llvmopt_turns_the_optimiser_off():
    program = """
import planish, planish.tinygrad, tinygrad
flags = set()
planish.tinygrad.compile = lambda *args, **rest: flags.update(rest["flags"]) or planish.compile(*args, **rest)
planish.tinygrad.simulate("gfx1100")
print(tinygrad.Tensor(list(range(99))).sum().item(), max(flags))
"""
    for value, optimizes in ("1", True), ("0", False):
        output = subprocess.check_output([sys.executable, "-c", program], env=os.environ | {"LLVMOPT": value})
        assert output.decode() == f"4851 -optimize-ir={optimizes}\n"


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_no_llvm_is_loaded():
    program = """
import planish.tinygrad, tinygrad
planish.tinygrad.enable()
planish.tinygrad.simulate("gfx1100")
print((tinygrad.Tensor([1, 2]) * 3).tolist(), [line for line in open("/proc/self/maps") if "LLVM" in line])
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[3, 6] []\n"
