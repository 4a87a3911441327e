"""Under a limit on its address space, a job that is too large raises, and the process goes on."""

import subprocess
import sys

import pytest

PROGRAM = '''
import resource, sys
import numpy as np, planish

STORE = "define amdgpu_kernel void @k(ptr addrspace(1) %p) {{\\n {} store i32 7, ptr addrspace(1) %p\\n ret void\\n}}\\n"
def compiled(source, filetype="hsaco"):
    return planish.compile(source, "gfx942", filetype=filetype)
small = compiled(STORE.format(""))
big_image = compiled(STORE.format("") + "@g = addrspace(1) global [900000000 x i8] zeroinitializer")
big_stack = compiled(STORE.format("%a = alloca [100000 x i8], addrspace(5)\\n store volatile i8 1, ptr addrspace(5) %a\\n"))
scatter = compiled("""define amdgpu_kernel void @k(ptr addrspace(1) %p) {
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %to = getelementptr [64 x [1024 x i8]], ptr addrspace(1) %p, i32 %group, i32 %lane
  store i8 1, ptr addrspace(1) %to
  ret void
}""")
with open("/proc/self/statm") as sizes:
    limit = int(sizes.read().split()[0]) * resource.getpagesize() + (200 << 20)
resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
try:
    eval(sys.argv[1])
except (planish.CompileError, planish.LaunchError) as error:
    print(error)
except MemoryError:
    print("out of memory")
assert compiled(STORE.format("")) == small
'''

WIDE = "%v{0} = load volatile <60000 x i32>, ptr addrspace(1) %p\\n store volatile <60000 x i32> %v{0}, ptr addrspace(1) %p\\n"


@pytest.mark.parametrize(
    "job",
    [
        'compiled("@g = addrspace(4) constant [900000000 x i8] zeroinitializer")',
        'compiled("@g = addrspace(1) global {[900000000 x i8], i8} {[900000000 x i8] zeroinitializer, i8 1}")',
        'compiled("@g = addrspace(1) global {[40000000 x i8], i8} {[40000000 x i8] zeroinitializer, i8 1}", "asm")',
        f'compiled(STORE.format("".join("{WIDE}".format(n) for n in range(500))))',
        'planish.assemble(".zero 900000000", "gfx942")',
        'planish.assemble(".rept 100\\n.fill 1000000, 8, 1\\n.endr", "gfx942")',
        'planish.assemble(".rept 1000000\\n.quad x\\n.endr", "gfx942")',
        "planish.run(scatter, 2000, 64, [np.zeros(125 << 20, np.uint8)])",
        "planish.run(big_image, 1, 1, [None])",
        "planish.run(big_stack, 1, 1024, [None])",
    ],
    ids=lambda job: job[:60],
)
def test_a_lack_of_memory_is_an_error(job):
    finished = subprocess.run([sys.executable, "-c", PROGRAM, job], capture_output=True, text=True, check=False)
    assert finished.returncode == 0, finished.stderr
    assert finished.stdout.startswith("out of memory")
