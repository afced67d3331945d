#!/usr/bin/env bash
# Builds .venv-arm, whose bin/python is Debian's Python for aarch64 under qemu, with Trodden's
# dependencies. It needs Debian 12's apt, but not root: packages are only unpacked, into that folder.
set -euo pipefail
cd "$(dirname "$0")/../.."
env=$PWD/.venv-arm
rm -rf "$env"/{apt,qemu,root,site} # source/ stays, with its compiled kernels
mkdir -p "$env"/{bin,qemu,root}

# unpack ARCHITECTURE FOLDER [OPTION...] PACKAGE...: with all that they depend on
unpack() {
    local state=$env/apt/$1
    mkdir -p "$state"/{lists,archives}/partial
    touch "$state/status"
    local apt=(apt-get --quiet=2 -o "APT::Architecture=$1" -o "APT::Architectures=$1"
        -o "Dir::State=$state" -o "Dir::State::status=$state/status" -o "Dir::Cache=$state"
        -o "APT::Sandbox::User=$(id --user --name)")
    "${apt[@]}" update
    "${apt[@]}" install --download-only --no-install-recommends "${@:3}"
    for package in "$state"/archives/*.deb; do dpkg --extract "$package" "$2"; done
}
unpack "$(dpkg --print-architecture)" "$env/qemu" qemu-user-static
unpack arm64 "$env/root" python3.11 libstdc++6 libgomp1
rm -r "$env/apt"

# Trodden comes too, for its metadata. `make test-arm` puts the present code before it, in source/.
.venv/bin/python -m pip install --quiet --no-compile --constraint constraints.txt --target "$env/site" \
    --only-binary=:all: --python-version 3.11 \
    --platform={manylinux_2_28,manylinux_2_27,manylinux2014}_aarch64 '.[ros]'

# qemu shows the host's /proc/cpuinfo, so numba is told which processor to compile for.
cat >"$env/bin/python" <<'END'
#!/bin/sh
env=$(dirname "$(dirname "$(readlink -f "$0")")")
unset NUMBA_CACHE_DIR
export PYTHONPATH="$env/source:$env/site" PYTHONSAFEPATH=1 PYTHONNOUSERSITE=1 NUMBA_CPU_NAME=cortex-a72
exec "$env/qemu/usr/bin/qemu-aarch64-static" -cpu cortex-a72 -L "$env/root" "$env/root/usr/bin/python3.11" "$@"
END
chmod +x "$env/bin/python"
touch "$env/built"
