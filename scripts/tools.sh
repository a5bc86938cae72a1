# Each need_* function puts a tool on PATH: the user's own if it will do, or else one that it installs under $TOOLS.
# Failing that, it says what to install.

TOOLS="${XDG_CACHE_HOME:-$HOME/.cache}/memgrad"
VENV="$TOOLS/python"
WASM_TARGET=wasm32-unknown-unknown
RUST_VERSION=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
TRUNK_VERSION=0.21.14
NODE_VERSION=20.19
TORCH_VERSION=2.11.0
NUMPY_VERSION=2.4.6

say() { printf '\033[1m== %s\033[0m\n' "$*" >&2; }
has() { command -v "$1" >/dev/null; }

fail() {
    printf '%s\n' "$@" >&2
    exit 1
}

# Whether the first version number in the text $1 is at least $2.
at_least() {
    local found
    found=$(grep -Eo '[0-9]+(\.[0-9]+)+' <<<"$1" | head -n 1)
    [ -n "$found" ] && printf '%s\n' "$2" "$found" | sort -CV
}

# Installs Debian packages, if that takes no password.
apt_install() {
    has apt-get || return 1
    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
    if [ "$(id -u)" != 0 ]; then
        sudo -n true 2>/dev/null || return 1
        apt=(sudo -n "${apt[@]}")
    fi
    say "Installing $*"
    "${apt[@]}" update && "${apt[@]}" install -y --no-install-recommends "$@" >/dev/null
}

rust_will_do() {
    has cargo && at_least "$(rustc --version 2>/dev/null)" "$RUST_VERSION" || return 1
    [ -d "$(rustc --print sysroot)/lib/rustlib/$WASM_TARGET" ] || { has rustup && rustup target add "$WASM_TARGET"; }
}

need_rust() {
    has cc || apt_install build-essential ||
        fail "Rust needs a C compiler: install build-essential (Debian, Ubuntu) or run 'xcode-select --install' (macOS)."
    rust_will_do && return
    PATH="$TOOLS/rust/bin:$PATH"
    rust_will_do && return
    has micromamba || fail "memgrad needs Rust $RUST_VERSION or later, with its WebAssembly target. Install rustup from https://rustup.rs, then:" \
        "    rustup update stable && rustup default stable && rustup target add $WASM_TARGET" \
        "Or install micromamba, and this script will fetch Rust from conda-forge."
    say "Installing Rust $RUST_VERSION from conda-forge"
    micromamba create -q -y -p "$TOOLS/rust" --override-channels -c conda-forge \
        "rust=$RUST_VERSION.0" "rust-std-$WASM_TARGET=$RUST_VERSION.0" "trunk=$TRUNK_VERSION"
    hash -r
}

need_rust_linters() {
    need_rust
    { cargo fmt --version && cargo clippy --version; } >/dev/null 2>&1 || rustup component add rustfmt clippy ||
        fail "Install rustfmt and clippy for your Rust toolchain."
}

# The build bundles whatever this has fetched.
need_packages() {
    python3 scripts/packages.py || fail "Fetching einops, timm and torchvision needs Python 3.10 or later, with pip."
}

need_trunk() {
    at_least "$(trunk --version 2>/dev/null)" "$TRUNK_VERSION" && return
    PATH="$TOOLS/trunk/bin:$PATH"
    at_least "$(trunk --version 2>/dev/null)" "$TRUNK_VERSION" && return
    say "Building Trunk $TRUNK_VERSION"
    cargo install trunk --version "$TRUNK_VERSION" --locked --debug --root "$TOOLS/trunk"
    hash -r
}

# The command must be the same version as the crate.
need_wasm_bindgen() {
    local version
    version=$(sed -n '/^name = "wasm-bindgen"$/{n;s/version = "\(.*\)"/\1/p;}' Cargo.lock)
    PATH="$TOOLS/wasm-bindgen/bin:$PATH"
    [ "$(wasm-bindgen --version 2>/dev/null)" = "wasm-bindgen $version" ] && return
    say "Building wasm-bindgen $version"
    CARGO_PROFILE_DEV_DEBUG=false CARGO_PROFILE_DEV_DEBUG_ASSERTIONS=false \
        cargo install wasm-bindgen-cli --version "$version" --locked --bin wasm-bindgen --no-default-features --debug --root "$TOOLS/wasm-bindgen"
    hash -r
}

need_packages_of() {
    cmp -s "$1/package-lock.json" "$1/node_modules/.installed" && return
    say "Installing npm packages"
    npm ci --ignore-scripts --prefix "$1"
    cp "$1/package-lock.json" "$1/node_modules/.installed"
}

need_node() {
    has npm && at_least "$(node --version 2>/dev/null)" "$NODE_VERSION" ||
        fail "memgrad needs Node.js $NODE_VERSION or later, with npm: see https://nodejs.org/en/download."
    need_packages_of .
    PATH="$PWD/node_modules/.bin:$PATH"
}

need_site_tools() {
    need_rust
    need_packages
    need_node
    need_trunk
    need_wasm_bindgen
}

need_python_tools() {
    cmp -s scripts/requirements.txt "$VENV/installed" && return
    say "Installing ruff and mypy"
    python3 -m venv --clear "$VENV" || { apt_install python3-venv && python3 -m venv --clear "$VENV"; } ||
        fail "The Python linters need Python 3.10 or later, with venv (python3-venv on Debian and Ubuntu)."
    "$VENV/bin/pip" install -q --disable-pip-version-check -r scripts/requirements.txt
    cp scripts/requirements.txt "$VENV/installed"
}

# Only a benchmark and the oracle need it, and it takes some gigabytes.
need_pytorch() {
    export TORCH_PYTHON=${TORCH_PYTHON:-$TOOLS/torch/bin/python}
    "$TORCH_PYTHON" -c 'import torch' 2>/dev/null && return
    say "Installing PyTorch $TORCH_VERSION"
    python3 -m venv "$TOOLS/torch" && "$TOOLS/torch/bin/pip" install -q "torch==$TORCH_VERSION" ||
        fail "This needs PyTorch: set TORCH_PYTHON to a Python that has it."
}

# The mock stands in for the libraries of PyTorch's CUDA build, which is for Linux.
need_mock_cuda() {
    [ "$(uname -sm)" = "Linux x86_64" ] || fail "The oracle needs Linux on x86-64. ./dev test checks its recordings anywhere."
    need_pytorch
    "$TORCH_PYTHON" -c 'import bitsandbytes, einops, numpy, peft, timm, torchvision, tqdm, trl' 2>/dev/null && return
    say "Installing numpy, tqdm, the Hugging Face packages and the packages of scripts/packages.txt"
    "$TORCH_PYTHON" -m pip install -q -r scripts/packages.txt "numpy==$NUMPY_VERSION" tqdm \
        transformers==5.27.1 peft==0.22.0 accelerate==1.16.0 bitsandbytes==0.51.0 trl==1.21.0 ||
        fail "The oracle needs numpy, tqdm, the Hugging Face packages and the packages of scripts/packages.txt beside PyTorch."
}

need_packages_to_record() {
    need_pytorch
    "$TORCH_PYTHON" -m pip install -q "torch==$TORCH_VERSION" "$@" || fail "This needs $* beside PyTorch."
}

find_chromium() {
    local name
    for name in chromium chromium-browser google-chrome '/Applications/Google Chrome.app/Contents/MacOS/Google Chrome'; do
        command -v "$name" && return
    done
    return 1
}

need_chromium() {
    [ -n "${CHROMIUM:-}" ] || CHROMIUM=$(find_chromium) || { apt_install chromium && CHROMIUM=$(find_chromium); } ||
        fail "The browser tests need Chromium or Chrome, 137 or later: install one, or set CHROMIUM to its path."
    export CHROMIUM
}

find_firefox() {
    local name
    for name in firefox-esr firefox /Applications/Firefox.app/Contents/MacOS/firefox; do
        command -v "$name" && return
    done
    return 1
}

need_firefox() {
    [ -n "${FIREFOX:-}" ] || FIREFOX=$(find_firefox) || { apt_install firefox-esr && FIREFOX=$(find_firefox); } ||
        fail "The browser tests need Firefox: install it, or set FIREFOX to its path."
    export FIREFOX
}

# The shader tests need an adapter. On Linux, Mesa has one that runs on the CPU.
need_adapter() {
    [ "$(uname)" = Linux ] || return 0
    compgen -G '/usr/share/vulkan/icd.d/*.json' >/dev/null || compgen -G '/etc/vulkan/icd.d/*.json' >/dev/null ||
        apt_install mesa-vulkan-drivers libvulkan1 ||
        fail "The shader tests need a Vulkan driver: install mesa-vulkan-drivers and libvulkan1, or your system's like."
}
