"""The plug-in as a compiler: listings, overrides, fallback, caches and worker processes."""

import os
import pickle
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import planish
import pytest
import triton
import triton.language as tl
from planish.triton import _generators, disable, enable, simulate
from triton import knobs
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

pytestmark = pytest.mark.usefixtures("triton_plug_in", "empty_cache")


@triton.jit
def mark(x):
    tl.store(x, tl.load(x) + 0x1234)


def compiled(cpu="gfx942", **options):
    target = GPUTarget("hip", cpu, 64 if cpu.startswith("gfx9") else 32)
    return triton.compile(ASTSource(mark, {"x": "*i32"}), target, options)


@pytest.fixture
def empty_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path / "cache"))
    mark.device_caches.clear()


@pytest.fixture
def compiles(monkeypatch):
    """The file type of each compile by planish."""
    types = []

    def counting(*args, filetype, **keywords):
        types.append(filetype)
        return planish.compile(*args, filetype=filetype, **keywords)

    monkeypatch.setattr(_generators, "compile", counting)
    return types


def test_a_kernel_is_compiled_once_and_listed_on_demand(compiles):
    fresh, cached = compiled(), compiled()
    copy = pickle.loads(pickle.dumps(cached.asm))
    assert "amdgcn" in fresh.asm and compiles == ["hsaco"]
    listing = fresh.asm["amdgcn"]
    assert "0x1234" in listing and listing == fresh.asm["amdgcn"] and compiles == ["hsaco", "asm"]
    disable()
    assert cached.asm.get("amdgcn") == copy["amdgcn"] == listing


@pytest.mark.parametrize("read", [dict, lambda asm: {**asm}, lambda asm: dict(asm.items()), lambda asm: asm.copy()])
def test_a_copy_of_the_stages_has_the_listing(read):
    assert "s_endpgm" in read(compiled().asm)["amdgcn"]


@pytest.mark.parametrize("cpu", ["gfx942", "gfx1100", "gfx1201"])
def test_a_dumped_listing_can_be_edited_and_put_back(cpu, monkeypatch, tmp_path):
    def run():
        mark.device_caches.clear()
        x = np.zeros(1, np.int32)
        simulate(mark[(1,)], cpu)(x)
        return x[0]

    for variable in "TRITON_DUMP_DIR", "TRITON_OVERRIDE_DIR":
        monkeypatch.setenv(variable, str(tmp_path / "dump"))
    monkeypatch.setenv("TRITON_ALWAYS_COMPILE", "1")
    monkeypatch.setenv("TRITON_KERNEL_DUMP", "1")
    assert run() == 0x1234
    for file in (tmp_path / "dump").glob("*/*"):
        if file.suffix == ".amdgcn":
            file.write_text(file.read_text().replace("0x1234", "0x4321"))
        else:
            file.unlink()
    monkeypatch.delenv("TRITON_KERNEL_DUMP")
    monkeypatch.setenv("TRITON_KERNEL_OVERRIDE", "1")
    assert run() == 0x4321


def test_the_listing_is_printed_when_asked(monkeypatch, capsys):
    monkeypatch.setenv("AMDGCN_ENABLE_DUMP", "1")
    assert compiled().asm["amdgcn"] in capsys.readouterr().out


def test_an_earlier_hook_sees_every_stage():
    seen = []

    def hook(*arguments):
        return seen.extend(arguments[1]) if arguments else ("mine", "mine")

    disable()
    with knobs.runtime.scope():
        knobs.runtime.add_stages_inspection_hook = hook
        enable()
        assert compiled().metadata.planish_code and seen[-3:] == ["llir", "amdgcn", "hsaco"]
        disable()
        assert knobs.runtime.add_stages_inspection_hook is hook


def test_a_launch_never_gets_the_other_generators_code():
    def launched():
        kernels = []
        simulate(lambda x: kernels.append(mark[(1,)](x)), "gfx942")(np.zeros(1, np.int32))
        return kernels[0]

    ours = launched()
    disable()
    theirs = launched()
    enable()
    assert ours.kernel != theirs.kernel and launched() is ours


def test_fallback_warns_every_time_and_is_not_remembered():
    enable(fallback=True)
    for _ in "compiled", "cached":
        with pytest.warns(planish.PlanishWarning, match="mark falls back .* unknown processor 'gfx908'"):
            kernel = compiled("gfx908")
        assert kernel.kernel.startswith(b"\x7fELF") and "gfx908" in kernel.asm["amdgcn"]
    assert compiled().metadata.planish_code
    enable()
    with pytest.raises(planish.CompileError):
        compiled("gfx908")


def python(*args, **environment):
    command = [sys.executable, *args]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, check=False)
    return done.stdout + done.stderr


HOOK = "import triton; print(getattr(triton.knobs.runtime.add_stages_inspection_hook, 'fallback', 'no hook'))"


@pytest.mark.parametrize("first", ["", "import planish.triton;", "import triton.language;"])
def test_a_worker_that_imports_triton_is_enabled(first):
    enable(fallback=True)
    assert python("-c", first + HOOK) == "True\n"


def test_a_worker_keeps_the_choice_of_optimiser():
    enable(optimizer="llvm")
    assert python("-c", HOOK.replace("fallback", "optimizer")) == "llvm\n"


def test_a_worker_that_does_not_import_triton_loads_nothing():
    assert python("-c", "import sys; print({'planish', 'triton'} & {*sys.modules})") == "set()\n"


def test_a_worker_still_runs_the_users_sitecustomize(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("print('mine')")
    assert python("-c", HOOK, PYTHONPATH=f"{os.environ['PYTHONPATH']}{os.pathsep}{tmp_path}") == "mine\nFalse\n"


def test_a_spawned_process_compiles_with_planish(tmp_path):
    (tmp_path / "spawn.py").write_text(
        "import multiprocessing, triton, triton.language as tl\n"
        "from triton.backends.compiler import GPUTarget\n"
        "@triton.jit\n"
        "def clear(x): tl.store(x, 0)\n"
        "def work():\n"
        "    kernel = triton.compile(triton.compiler.ASTSource(clear, {'x': '*i32'}), GPUTarget('hip', 'gfx942', 64))\n"
        "    return hasattr(kernel.metadata, 'planish_code')\n"
        "if __name__ == '__main__':\n"
        "    import planish.triton; planish.triton.enable()\n"
        "    with multiprocessing.get_context('spawn').Pool(1) as pool: print(pool.apply(work))\n"
    )
    disable()
    assert python(tmp_path / "spawn.py") == "True\n"


def test_disable_leaves_nothing_behind(monkeypatch):
    disable()
    monkeypatch.setenv("TORCH_COMPILE_CACHE_KEY_TAG", "mine")
    before = dict(os.environ), list(sys.path)
    enable()
    assert os.environ["TORCH_COMPILE_CACHE_KEY_TAG"].startswith(f"mine<planish-{planish.revision()}")
    assert Path(sys.path[0], "sitecustomize.py").exists()
    disable()
    assert (dict(os.environ), sys.path) == before


@pytest.mark.parametrize(
    ("release", "message"),
    [("3.5.1", "Error: planish .* plugs into Triton 3.6 to 3.9, not 3.5.1"), ("3.10.0+git", "PlanishWarning: .*3.10")],
)
def test_other_releases(release, message):
    disable()
    program = f"import triton; triton.__version__ = '{release}'; import planish.triton; planish.triton.enable()"
    assert re.search(message, python("-c", program))
