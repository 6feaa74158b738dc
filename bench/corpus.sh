#!/usr/bin/env bash
# Compiles real GPU code to bitcode whose LDS is not yet lowered: bench/corpus.sh FOLDER
#
# Needs scripts/setup --tests and a current apt-get update. Further Debian packages are unpacked in
# FOLDER, not installed. LLVM 19 writes the bitcode, so that every supported LLVM reads it.
set -euo pipefail
sources=$(realpath "$(dirname "$0")/sources")
config=$("$(dirname "$0")/../scripts/find-llvm" 19)
PATH=$("$config" --bindir):$PATH
mkdir -p "${1:?usage: bench/corpus.sh FOLDER}/debian"
cd "$1"

if [[ ! -e debian/unpacked ]]; then
  (cd debian && apt-get download libamdhip64-dev rocm-device-libs librocprim-dev libomp-19-dev)
  for archive in debian/*.deb; do dpkg-deb --extract "$archive" debian; done
  touch debian/unpacked
fi

hip() {
  local name=$1 source=$2
  shift 2
  echo "$name.bc"
  clang++ -x hip -std=c++17 -w -Wno-missing-template-arg-list-after-template-kw --offload-arch=gfx90a \
    --rocm-path=debian/usr --rocm-device-lib-path=debian/usr/lib/x86_64-linux-gnu/amdgcn/bitcode \
    -isystem debian/usr/include --offload-device-only --no-gpu-bundle-output -cuid=bench \
    "$@" -emit-llvm -c "$sources/$source" -o "$name.bc"
}
hip rocprim-O0 rocprim-device.hip -O0
hip rocprim-noinline rocprim-device.hip -O2 -fno-inline
hip rocprim-O3 rocprim-device.hip -O3
hip rocprim-block rocprim-block.hip -O2

# OpenMP's own optimizer would specialize the runtime away, and the link would end by lowering LDS.
echo openmp.bc
openmp=debian/usr/lib/llvm-19/lib
clang -O2 -fopenmp --offload-arch=gfx90a --offload-device-only -nogpulib -isystem "$openmp/clang/19/include" \
  -mllvm -openmp-opt-disable -emit-llvm -c "$sources/offload.c" -o debian/regions.bc
ld.lld -shared --lto-emit-llvm --lto-O2 -plugin-opt=mcpu=gfx90a -mllvm -openmp-opt-disable \
  -mllvm -amdgpu-enable-lower-module-lds=false debian/regions.bc "$openmp/libomptarget-amdgpu-gfx90a.bc" \
  -o debian/linked.bc
# Later LLVMs take kernels with this annotation for NVIDIA's.
llvm-dis debian/linked.bc -o - | grep -v '^!nvvm\.annotations' | llvm-as -o openmp.bc
