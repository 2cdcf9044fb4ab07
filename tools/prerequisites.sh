# shellcheck shell=bash
# Sourced by the project's scripts: installs what is missing, says so, and builds.
root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
build=${MEMTRACE_BUILD:-$root/build}

build_packages=(build-essential cmake ninja-build pkg-config libdw-dev libiberty-dev libjansson-dev
    libsqlite3-dev libunwind-dev libxxhash-dev libyajl-dev zlib1g-dev libcmocka-dev python3
    python3-jsonschema)
toolkit_packages=(cuda-nvcc-tools cuda-nvcc-impl cuda-cudart-dev cuda-cudart-static cuda-cupti-dev
    cuda-driver-dev cuda-nvtx-dev cuda-profiler-api)

say() { echo "$(basename "$0"): $*" >&2; }
have() { command -v "$1" >/dev/null; }

need_packages() {
    if ! have apt-get; then
        say "this is not Debian or Ubuntu; assuming that the equivalents of these are there: $*"
        return
    fi
    local package missing=() as_root=(env DEBIAN_FRONTEND=noninteractive)
    for package; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    say "installing Debian packages: ${missing[*]}"
    ((EUID == 0)) || as_root=(sudo "${as_root[@]}")
    if have "${as_root[0]}"; then
        # One broken package source fails the update, and may not matter.
        "${as_root[@]}" apt-get update -qq || true
        "${as_root[@]}" apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2 && return
    fi
    say "could not install them; as root, run: apt-get install ${missing[*]}"
    return 1
}

# conda_create PREFIX PACKAGE...
conda_create() {
    local prefix=$1 conda
    shift
    if ! have micromamba && ! have mamba && ! have conda && apt-cache show micromamba &>/dev/null; then
        need_packages micromamba
    fi
    for conda in micromamba mamba conda; do
        have "$conda" || continue
        say "installing from conda-forge into $prefix: $*"
        "$conda" create -y -q -p "$prefix" --override-channels -c conda-forge "$@" >&2 && return
        rm -rf "$prefix"
        return 1
    done
    say "conda-forge's packages need micromamba, mamba or conda on PATH, and none is"
    return 1
}

# Sets CUDAToolkit_ROOT, which CMake reads, unless CMake finds a toolkit by itself.
need_toolkit() {
    local nvcc version=12.9 driver
    [[ ${CUDAToolkit_ROOT:-} ]] && return
    nvcc=$(command -v nvcc || echo /usr/local/cuda/bin/nvcc)
    [[ $("$nvcc" --version 2>/dev/null) =~ release\ ([0-9]+) ]] && ((BASH_REMATCH[1] >= 12)) && return

    # CUPTI does not start under a driver of an earlier major version.
    driver=$(nvidia-smi --query-gpu=driver_version --format=csv,noheader 2>/dev/null) || true
    [[ $driver =~ ^[0-9]+ ]] && ((BASH_REMATCH[0] >= 580)) && version=13.0
    if [[ -x $root/.toolkit/bin/nvcc ]] ||
        conda_create "$root/.toolkit" "cuda-version=$version" "${toolkit_packages[@]}"; then
        export CUDAToolkit_ROOT=$root/.toolkit
    else
        say "no CUDA toolkit 12 or later: building only the half that reads traces. For the tracer,"
        say "put nvcc on PATH, or install micromamba and run this again."
    fi
}

# Node.js, two browsers and the packages of package.json. Tests that lack them skip.
need_page_tools() {
    # Debian 12 and Ubuntu 24.04 have Node.js 18, which Playwright refuses.
    export PATH=$root/.node/bin:$PATH
    have npm || need_packages nodejs npm || true
    [[ $(node --version 2>/dev/null) =~ ^v[2-9][0-9] ]] ||
        conda_create "$root/.node" 'nodejs>=20' || return
    # Ubuntu has Chromium only as a snap, under another name.
    [[ ${CHROMIUM:-} ]] || have chromium || have google-chrome || have chromium-browser ||
        need_packages chromium || say "the tests of the HTML report need Chromium or Chrome"
    [[ ${FIREFOX:-} ]] || have firefox-esr || need_packages firefox-esr ||
        say "to test the HTML report in Firefox too, name it in FIREFOX"
    [[ $root/node_modules/.package-lock.json -nt $root/package-lock.json ]] && return
    say "installing the packages of package.json into node_modules/"
    (cd "$root" && npm ci --no-audit --no-fund >&2)
}

# Interpreters and a toolkit that few machines have. CMake finds them, and disables the tests of any
# that are missing.
need_platforms() {
    local name packages
    while read -r name packages; do
        read -ra packages <<<"$packages"
        [[ -d $root/.platforms/$name ]] ||
            conda_create "$root/.platforms/$name" "${packages[@]}" </dev/null ||
            say "skipping the tests on $name, unless it is installed elsewhere"
    done <<'END'
python3.9 python=3.9
python3.13t python=3.13.*=*_cp313t
python3.14 python=3.14.*=*_cp314
python3.14t python=3.14.*=*_cp314t
python3.15 python=3.15.*=*_cp315
cuda cuda-cudart-dev>=13.2 cuda-cupti-dev cuda-crt-dev_linux-64
END
}

# configure FOLDER [CMAKE_OPTION...]
configure() {
    local folder=$1 generator=()
    shift
    [[ -f $folder/CMakeCache.txt ]] || ! have ninja || generator=(-G Ninja)
    cmake -S "$root" -B "$folder" "${generator[@]}" "$@" >&2
}

# prepare [CMAKE_OPTION...]
prepare() {
    need_packages "${build_packages[@]}"
    need_toolkit
    configure "$build" "$@"
}
