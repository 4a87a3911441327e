"""The three ways to a simulated GPU. Each lasts as long as its process, so each test starts one."""

import os
import pty
import re
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

pytest.importorskip("torch")

KERNELS = """
import torch, triton, triton.language as tl

@triton.jit
def fill(out, BLOCK: tl.constexpr):
    tl.store(out + tl.program_id(0) * BLOCK + tl.arange(0, BLOCK), 7)  # past the end?

@triton.jit
def count(total):
    tl.store(total + tl.arange(0, 64), tl.load(total + tl.arange(0, 64)) + 1)  # not atomic

@triton.jit
def spin(flag):
    while tl.load(flag, volatile=True) == 0:
        pass

def filled(size, groups=1):
    out = torch.zeros(size, dtype=torch.int32, device="cuda")
    fill[(groups,)](out, 64)
    return out.sum().item()

def race():
    count[(2,)](torch.zeros(64, device="cuda"), num_warps=1)
"""


@pytest.fixture
def python(tmp_path):
    """Runs Python in a folder that holds the kernels, and the files given by their stems."""

    def run(*arguments, **files):
        for stem, text in {"kernels": KERNELS, **files}.items():
            (tmp_path / f"{stem}.py").write_text(textwrap.dedent(text))
        command = [sys.executable, *map(str, arguments)]
        output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.run(command, cwd=tmp_path, text=True, check=False, **output)

    return run


def test_code_for_a_gpu_runs(python, tmp_path, monkeypatch):
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path / "inductor"))
    # Inductor compiles by itself until this pool has started.
    monkeypatch.setenv("TORCHINDUCTOR_COMPILE_THREADS", "2")
    tests = Path(__file__).with_name("on_gpu")
    run = python("-m", "pytest", "--planish=gfx942", "--planish-compare", "-p", "no:cacheprovider", tests)
    assert run.returncode == 0, run.stdout
    assert re.search(r"^(\d+) of \1 launches compared with Triton's own code: 0 differences", run.stdout, re.MULTILINE)
    assert {file.relative_to(tmp_path).parts[1] for file in tmp_path.glob("inductor/**/*") if file.is_file()} == {
        "planish"
    }


def test_the_plug_in_is_idle_until_it_is_asked(python):
    test = """
        import os, sys
        def test():
            assert "planish._pytest_plugin" in sys.modules and "PLANISH_STARTUP" not in os.environ
            assert not {"numpy", "torch", "triton", "tinygrad"} & set(sys.modules)
    """
    run = python("-m", "pytest", "-q", "--disable-plugin-autoload", "-p", "planish", test_idle=test)
    assert run.returncode == 0 and "planish" not in run.stdout, run.stdout


def test_a_run_with_no_kernel_says_so_and_imports_no_front_end(python):
    test = """
        import sys
        def test():
            assert not {"torch", "triton", "tinygrad"} & set(sys.modules)
    """
    run = python("-m", "pytest", "--planish=gfx950", test_nothing=test)
    assert run.returncode == 0 and "No kernel was launched" in run.stdout, run.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-m pytest --planish=gfx9000", "unknown processor 'gfx9000'"),
        ("-m pytest --planish=gfx942 --planish-rule=global-rice=off", "global-rice"),
        ("-m pytest --planish=gfx942 -o planish_rules=global-race", "NAME=off"),
        ("-m pytest --planish-compare", "--planish-compare needs --planish=CPU"),
        ("-m planish --gpu sm_90 kernels.py", "unknown processor 'sm_90'"),
        ("-m planish --gpu gfx942 --compare --generator llvm kernels.py", "need planish as the code generator"),
        ("-m planish --gpu gfx942 --threads=-1 kernels.py", "not a count"),
        ("-m planish --gpu gfx942 absent.py", "no file named 'absent.py'"),
        ("-m planish --gpu gfx942 -m absent", "no module named 'absent'"),
    ],
)
def test_a_bad_option_is_a_usage_error(python, arguments, message):
    run = python(*arguments.split())
    assert run.returncode in (2, 4) and message in run.stdout and "Traceback" not in run.stdout, run.stdout


def test_faults_are_shown_at_their_line_and_rules_can_be_set(python):
    test = """
        import pytest, planish
        from kernels import filled, race

        def test_overrun():
            filled(100, 2)

        @pytest.mark.planish_rules("global-race=error")
        def test_race_as_an_error():
            race()

        @pytest.mark.planish_rules("global-race=off")
        @pytest.mark.filterwarnings("error::planish.PlanishWarning")
        def test_race_unchecked():
            race()

        def test_race_as_the_ini_file_says():
            with pytest.warns(planish.PlanishWarning, match="race"):
                race()

        @pytest.mark.planish_rules("no-such-rule=off")
        def test_bad_marker():
            pass
    """
    conftest = "import torch; assert torch.cuda.is_available()"
    options = "--planish=gfx942", "-o", "planish_rules=global-race=warn", "--strict-markers"
    output = python("-m", "pytest", *options, test_faults=test, conftest=conftest).stdout
    failed = re.findall(r"^FAILED \S+::(\w+)", output, re.MULTILINE)
    assert failed == ["test_overrun", "test_race_as_an_error", "test_bad_marker"] and "2 passed" in output, output
    assert re.search(r"^>.*# past the end\?$", output, re.MULTILINE), output
    assert re.search(r"^>.*# not atomic$", output, re.MULTILINE), output
    tracebacks = re.search(r"^=+ FAILURES =+$(.*?)^=+ ", output, re.MULTILINE | re.DOTALL)[1]
    frames = re.findall(r"^(\S+\.py):\d+: ", tracebacks, re.MULTILINE)
    assert set(frames) == {"test_faults.py", "kernels.py"}


def test_a_difference_fails_a_test_that_swallows_it(python):
    test = """
        import planish
        from planish._session import Difference

        def test():
            planish.use("gfx942", compare=True).differences.append(Difference("add", "out", "[3]", "1", "2", 1))
    """
    run = python("-m", "pytest", "--planish=gfx942", "--planish-compare", test_difference=test)
    assert run.returncode == 1 and "add: out[3] is 1 with planish's code" in run.stdout, run.stdout


def test_the_summary_gathers_the_workers_of_xdist(python):
    pytest.importorskip("xdist")
    test = """
        from kernels import filled
        def test():
            assert filled(64) == 7 * 64
    """
    run = python("-m", "pytest", "--planish=gfx1201", "--planish-compare", "-n2", "--dist=each", test_workers=test)
    assert run.returncode == 0 and re.search(r"^fill +1 +2 +[1-9]", run.stdout, re.MULTILINE), run.stdout
    assert "2 of 2 launches compared" in run.stdout


def test_a_script_runs_as_python_would_run_it(python, tmp_path):
    (tmp_path / "folder").mkdir()
    files = {
        "folder/beside": "",
        "folder/script": "import sys, beside; print(__name__, sys.argv); sys.exit(3)",
        "module": "import sys; print(__name__, sys.argv[1:])",
    }
    run = python("-m", "planish", "--gpu", "gfx942", "folder/script.py", "--gpu", "-m", **files)
    assert run.returncode == 3 and "__main__ ['folder/script.py', '--gpu', '-m']" in run.stdout, run.stdout
    run = python("-m", "planish", "--gpu", "gfx942", "--quiet", "-m", "module", "--strict")
    assert (run.returncode, run.stdout) == (0, "__main__ ['--strict']\n")


def test_a_script_shows_a_fault_with_its_own_frames(python):
    run = python("-m", "planish", "--gpu", "gfx1100", "script.py", script="import kernels; kernels.filled(63)")
    frames = re.findall(r'File "(?:.*/)?(\w+)\.py", line \d+, in (.*)', run.stdout)
    assert frames == [("script", "<module>"), ("kernels", "filled"), ("kernels", "<kernel>")], run.stdout
    assert run.returncode == 1 and "# past the end?" in run.stdout


def test_an_endless_kernel_is_stopped(python):
    script = "from kernels import spin, torch; spin[(1,)](torch.zeros(1, device='cuda'))"
    run = python("-m", "planish", "--gpu", "gfx950", "--step-limit", 1000, "--threads", 1, "script.py", script=script)
    assert run.returncode == 1 and "in 1000 instructions" in run.stdout and "--step-limit" in run.stdout, run.stdout


def test_the_call_works_after_the_imports_and_reaches_workers(python):
    script = """
        import multiprocessing, subprocess, sys
        import pytest, torch, planish
        from kernels import filled

        if __name__ == "__main__":
            torch.manual_seed(3)
            session = planish.use("gfx950", generator="llvm")
            assert filled(64) == 448 and torch.cuda.initial_seed() == 3
            assert [(record.name, record.generator) for record in session.kernels.values()] == [("fill", "llvm")]
            assert planish.use("gfx950", generator="llvm") is session
            with pytest.raises(planish.Error, match="other settings"):
                planish.use("gfx942")
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                assert pool.map(filled, [64]) == [448]
            subprocess.run([sys.executable, "-c", "import torch; print(torch.cuda.get_device_name())"], check=True)
    """
    run = python("script.py", script=script)
    assert run.returncode == 0 and "AMD gfx950" in run.stdout, run.stdout


def test_a_tensor_that_is_sent_to_a_worker_is_shared(python):
    script = """
        import multiprocessing
        from kernels import fill, torch

        def work(part, empty):
            fill[(1,)](part, 64)
            return part * 2, empty

        if __name__ == "__main__":
            x = torch.arange(192, dtype=torch.int32, device="cuda")
            view = x.view(3, 64)
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                for row in 0, 2:
                    doubled, empty = pool.apply(work, (view[row], torch.empty(0, device="cuda")))
                    assert doubled.is_cuda and doubled.tolist() == [14] * 64 and empty.is_cuda
            assert view.tolist() == [[7] * 64, list(range(64, 128)), [7] * 64]
            fill[(3,)](x, 64)
            assert view.sum() == 7 * 192
    """
    run = python("-m", "planish", "--gpu", "gfx942", "script.py", script=script)
    assert run.returncode == 0, run.stdout


def test_tinygrad_takes_the_gpu(python):
    pytest.importorskip("tinygrad")
    script = "from tinygrad import Tensor; print((Tensor([1, 2]) * 3).tolist())"
    run = python("-m", "planish", "--gpu", "gfx1100", "script.py", script=script)
    assert run.returncode == 0 and "[3, 6]" in run.stdout and "1 launch of 1 kernel" in run.stdout, run.stdout


@pytest.mark.usefixtures("interruptible")
def test_a_long_launch_shows_progress_and_can_be_interrupted_in_a_backward_pass(python, tmp_path):
    script = """
        from kernels import spin, torch
        x = torch.zeros(1, device="cuda", requires_grad=True)
        x.register_hook(lambda gradient: spin[(3,)](x))
        x.sum().backward()
    """
    python("-c", "", script=script)
    terminal, end = pty.openpty()
    command = [sys.executable, "-m", "planish", "--gpu", "gfx942", "--step-limit", str(1 << 60), "script.py"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=end) as process:
        os.close(end)
        try:
            shown = b""
            while b"[0/3 groups of spin]" not in shown:
                shown += os.read(terminal, 4096)
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == -signal.SIGINT
        finally:
            process.kill()
            os.close(terminal)


def test_a_summary_of_thousands_of_kernels_is_short():
    from planish._report import summary
    from planish._session import KernelRecord, Session, Settings

    session = Session(Settings("gfx942"))
    for number in range(3000):
        name, spills = f"kernel{number // 3}", int(number == 4)
        session.kernels[str(number)] = KernelRecord(name, "planish", number, 0, 9, spills, 0, 0, 0, 8, 1, 0, number)
    lines = list(summary(session))
    assert len(lines) == 23 and len(list(summary(session, 0))) == 1002
    assert lines[1].split() == ["kernel1", "3", "3", "3-5", "0", "9", "0-1", "0", "0", "8"]
    assert lines[2].startswith("kernel999 ") and lines[-1].startswith("3,000 launches of 1,000 kernels")
