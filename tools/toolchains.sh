# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2154 # the variables are those of ./dev
# For ./dev: builds with other compilers, libraries and processors than this machine's.

# pc_file FOLDER NAME CFLAGS LIBS: describes a library to pkg-config.
pc_file() {
    mkdir -p "$1"
    printf 'Name: %s\nDescription: %s\nVersion: 0\nCflags: %s\nLibs: %s\n' "$2" "$2" "$3" "$4" >"$1/$2.pc"
}

# use_conda LIST: sets $conda, and points Meson at its compiler and libraries. For a subshell.
use_conda() {
    local tools
    conda=$(conda_environment "$1")
    tools=$conda/bin/$(uname -m)-conda-linux-gnu
    export CPPFLAGS="-isystem $conda/include"
    export CC=$tools-gcc CXX=$tools-g++ AR=$tools-ar LDFLAGS=-Wl,-rpath-link,$conda/lib
    export PKG_CONFIG_LIBDIR=$conda/own:$conda/lib/pkgconfig:$conda/share/pkgconfig
    unset PKG_CONFIG_PATH

    # conda-forge has libsystemd without its headers.
    pc_file "$conda/own" libsystemd "-I$conda/own" "$conda/lib/libsystemd.so.0"
    ln -sfn /usr/include/systemd "$conda/own/systemd"
}

# A unity build hides a missing include, and newer standard libraries include less. Both compilers
# use the same one, so it is enough that one takes each file alone. That is clang, because it warns
# of an unused constant only in the file that it is given.
check_with_newest_compilers() (
    local unity=on
    use_conda newest
    for compiler in g++ clang++; do
        if [ $compiler = clang++ ]; then
            unity=off
            # A template that another source file defines may link only in a unity build.
            export CC=$conda/bin/clang CXX=$conda/bin/clang++ CXXFLAGS=-Wundefined-func-template
        fi
        configure "build-$compiler" --unity $unity -Dwerror=true --buildtype plain
        echo "Checking with $("$CXX" --version | head -n 1)" >&2
        "$python" tools/check_syntax.py "build-$compiler"
    done
)

test_with_oldest() (
    use_conda oldest
    # With this, a feature that the oldest Meson lacks is an error.
    configure build-oldest --fatal-meson-warnings -Dwerror=true --buildtype plain
    compile build-oldest
    meson_suites build-oldest unit client scenario
)

# Prints the folder. Unpacking needs neither root nor a foreign architecture in dpkg.
aarch64_sysroot() {
    local packages folder
    packages=$(listed apt sysroot)
    folder=$(cached sysroot "$packages")
    if [ ! -e "$folder/complete" ]; then
        echo "Unpacking Debian 12's libraries for arm64" >&2
        rm -rf "$folder"
        mkdir -p "$folder"
        mmdebstrap --quiet --variant=extract --architectures=arm64 --skip=check/qemu --format=tar \
            --include="$packages" bookworm - | tar -x -C "$folder" --exclude=./dev || return
        # Links such as libm.so would lead out of the sysroot.
        find "$folder" -type l -lname '/*' -exec sh -c \
            'ln -sfnr "$0$(readlink "$1")" "$1"' "$folder" {} \;
        touch "$folder/complete"
    fi
    echo "$folder"
}

test_on_aarch64() {
    local sysroot
    sysroot=$(aarch64_sysroot)
    mkdir -p build-aarch64
    printf "[constants]\nsysroot = '%s'\n" "$sysroot" >build-aarch64/sysroot.ini
    configure build-aarch64 --cross-file build-aarch64/sysroot.ini --cross-file tools/aarch64.ini
    compile build-aarch64
    # Emulation is some ten times slower.
    slowdown=10 meson_suites build-aarch64 unit client scenario
}

# The programs are built as usual, and run with the newer libraries, as after an upgrade of the node.
test_with_newest_rdma_core() {
    local libraries
    conda=$(conda_environment newest)
    libraries=$conda/own/rdma-core
    mkdir -p "$libraries" "$conda/var"
    ln -sf "$conda"/lib/lib{rdmacm.so.1,ibverbs.so.1,ibumad.so.3,mlx5.so.1,nl-{,route-}3.so.200} \
        "$libraries"
    # Its librdmacm looks for the daemon under its own prefix.
    ln -sfn /run "$conda/var/run"
    LD_LIBRARY_PATH=$libraries run_pytest rdma-core -m 'not slow' -n 2 --dist loadfile \
        tests/rdma_core tests/lab
}
