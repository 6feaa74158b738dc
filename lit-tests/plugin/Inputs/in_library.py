import os
import subprocess
from pathlib import Path

from embedding import Program, stands_aside
from llvm_tools import MAJOR, PLUGIN, run

LIBDIR = Path(run("llvm-config", "--libdir").strip())
OURS = LIBDIR / f"libLLVM-{MAJOR}.so"
OTHER_MAJOR = 19 if MAJOR == 22 else 22
OTHER = f"/usr/lib/llvm-{OTHER_MAJOR}/lib/libLLVM.so"
STOCK_RAN, OURS_RAN = "AMDGPULowerModuleLDSPass\n", "amdgpu-lower-module-lds\n"

flags = [*run("llvm-config", "--cxxflags").split(), "-w", "-O0", "-shared", "-fPIC", f"-Wl,-rpath,{LIBDIR}"]
subprocess.run(["g++", *flags, Path(__file__).with_name("compiler.cpp"), OURS, "-o", "compiler.so"], check=True)
program = Program()

# The right LLVM, in the plugin's sight.
done = program.load("global", "./compiler.so")
assert (done.returncode, done.stderr) == (0, "") and done.stdout.count(OURS_RAN) == 2, done

# Out of its sight, LLVM's own pass does the work.
done = program.load("local", "./compiler.so")
assert "keeps its symbols" in stands_aside(done)
assert done.stdout.count(STOCK_RAN) == 2 and '"amdgpu-lds-size"="64"' in done.stdout, done

# Another major, whose plugin API differs too.
assert f"loaded into LLVM {OTHER_MAJOR} " in stands_aside(program.load("global", OTHER))

# The right LLVM is in the process, but another one loads the plugin.
assert "keeps its symbols" in stands_aside(program.load("global", OURS, "local", OTHER))

# A program that starts as LLVM's tools do is still the user's, if it has comgr.
subprocess.run(["g++", "-shared", "-xc++", "/dev/null", "-o", "libamd_comgr.so.3"], check=True)
command = [f"/usr/lib/llvm-{OTHER_MAJOR}/bin/opt", "-load-pass-plugin", PLUGIN, "-passes=verify", "-disable-output"]
with_comgr = os.environ | {"LD_PRELOAD": "./libamd_comgr.so.3"}
done = subprocess.run(command, env=with_comgr, input="", capture_output=True, text=True)
assert done.returncode == 0 and "stands aside" in done.stderr, done

for passes in ("amdgpu-lower-module-lds<overlay>", "amdgpu-resource-usage<json=r.json>,print<amdgpu-resource-usage>"):
    stands_aside(program.load("global", OTHER, AMDGPU_RS_PASSES=passes))

# A gate that cannot be checked must not look like one that holds. Nor must a misspelled one.
gates = [f"amdgpu-resource-usage<{gate}>" for gate in ("max-lds=1", "baseline=b.json", "config=c.toml", "max-ldss=1")]
requests = [{"AMDGPU_RS_PASSES": gate} for gate in gates]
requests.append({"HIPRTC_COMPILE_OPTIONS_APPEND": f"-fplugin-arg-amdgpu-rs-passes={gates[0]} -O2"})
for variables in requests:
    done = program.load("global", OTHER, **variables)
    assert (done.returncode, done.stdout) == (1, "") and done.stderr.startswith("error: amdgpu-rs: "), done
    assert "cannot be checked" in done.stderr, done
