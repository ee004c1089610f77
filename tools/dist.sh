# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2154 # the variables are those of ./dev
# For ./dev: the binary tarball. It has the C++ libraries, libsodium and zstd linked in, and is
# built against old versions of the rest. Only ibresolved-map needs libcurl.

# copy_conda_licences PACKAGE... FOLDER
copy_conda_licences() {
    local package unpacked
    for package in "${@:1:$#-1}"; do
        unpacked=$(sed -n 's/^ *"extracted_package_dir": "\(.*\)",$/\1/p' \
            "$conda/conda-meta/$package"-[0-9]*.json)
        mkdir -p "${!#}/$package"
        cp -r "$unpacked"/info/licenses/* "${!#}/$package"
    done
}

# Builds what is committed, so that the tarball holds nothing else.
dist() (
    local work=$PWD/build/dist name
    use_conda dist
    pc_file "$conda/own" fmt "-I$conda/include -DFMT_HEADER_ONLY" ""
    pc_file "$conda/own" spdlog "-DSPDLOG_FMT_EXTERNAL" ""
    pc_file "$conda/own" yaml-cpp "-DYAML_CPP_STATIC_DEFINE" "$conda/lib/libyaml-cpp.a"
    pc_file "$conda/own" libsodium "" "$conda/lib/libsodium.a -pthread"
    pc_file "$conda/own" libzstd "" "$conda/lib/libzstd.a -pthread"
    # libcurl is left to the node, which has the certificates and gets the security updates.
    # Not -static-libgcc: glibc cancels a thread with the system's libgcc_s, and a second copy of
    # the unwinder makes that abort.
    export LDFLAGS="$LDFLAGS -static-libstdc++ -Wl,-z,relro,-z,now"
    export CXXFLAGS="-fstack-protector-strong -D_FORTIFY_SOURCE=2 -ffile-prefix-map=$conda=."

    rm -rf "$work"
    git clone --quiet . "$work/source"
    cd "$work/source" || exit
    # Not build/, whose compiler flags in CI would replace the ones above.
    configure build-dist -Dtests=false -Dman=enabled -Db_pie=true --prefix /usr/local --libdir lib
    compile build-dist
    meson install -C build-dist --quiet --destdir "$work/root"
    cd "$work/root/usr/local" || exit
    "${AR%ar}strip" --strip-debug bin/* sbin/* lib/*.so
    # The compiler has added its own folder. RHEL does not look in /usr/local/lib by itself.
    patchelf --remove-rpath sbin/* lib/*.so
    # shellcheck disable=SC2016
    patchelf --set-rpath '$ORIGIN/../lib' bin/*
    cp "$work/source/LICENSE" share/doc/ibresolved/
    copy_conda_licences cli11 fmt libsodium nlohmann_json spdlog yaml-cpp-static zstd-static \
        share/doc/ibresolved/licences

    name=ibresolved-$(sbin/ibresolved --version | cut -d ' ' -f 2)-linux-$(uname -m).tar.xz
    # Files alone, so that unpacking changes no folder that is already there.
    find -- * ! -type d | sort | tar -cJf "$work/$name" --owner=0 --group=0 --files-from=-
    ls "$work/$name"
)
