# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# For ./dev: installs the lists in tools/packages/.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/ibresolved

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# listed FILE LIST...: prints the words of those lists.
listed() {
    awk -v lists=" ${*:2} " '
        /^\[/ { on = index(lists, " " substr($0, 2, length($0) - 2) " "); next }
        on && !/^#/' "tools/packages/$1.txt" | xargs
}

# cached NAME WORD...: a folder's name that changes with the words.
cached() {
    echo "$cache/$1-$(echo "${@:2}" | sha256sum | cut -c 1-12)"
}

# The tests run these daemons themselves. As services they would do harm: on a node with an
# adapter, opensm would compete for the real fabric.
units_of() {
    for package; do
        case $package in
        ibacm) echo ibacm.service ibacm.socket ;;
        munge | nginx | opensm | prometheus | slurmctld | slurmd) echo "$package.service" ;;
        esac
    done
}

is_installed_by_apt() {
    dpkg-query -W -f '${db:Status-Status}\n' "$1" 2>/dev/null | grep -qx installed
}

is_installed_by_dnf() {
    rpm --quiet --query --whatprovides "$1"
}

install_by_apt() {
    as_root apt-get update -qq || echo "Going on with the package lists at hand." >&2
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq --no-install-recommends "$@" >/dev/null
}

install_by_dnf() {
    as_root dnf install --quiet --assumeyes --setopt=install_weak_deps=False "$@" ||
        { echo "On RHEL and its rebuilds, enable the CRB and EPEL repositories." >&2 && return 1; }
}

# install_packages MANAGER PACKAGE...
install_packages() {
    local manager=$1 units status=0
    shift
    read -ra units <<<"$(units_of "$@" | xargs)"
    [ -d /run/systemd/system ] || units=()
    echo "Installing with $manager: $*" >&2
    [ ${#units[@]} = 0 ] || echo "These services will be left off: ${units[*]}" >&2

    [ ${#units[@]} = 0 ] || as_root systemctl mask --quiet --runtime "${units[@]}"
    "install_by_$manager" "$@" || status=$?
    if [ ${#units[@]} != 0 ]; then
        as_root systemctl unmask --quiet --runtime "${units[@]}"
        as_root systemctl disable --quiet "${units[@]}" || true
    fi
    return $status
}

# need LIST...: installs what the machine lacks of them.
need() {
    local manager=none list package missing=()
    ! command -v dnf >/dev/null || manager=dnf
    ! command -v apt-get >/dev/null || manager=apt
    for list; do
        if ! grep -qsxF "[$list]" "tools/packages/$manager.txt"; then
            echo "If a step fails, install your equivalents of Debian's: $(listed apt "$list")" >&2
            continue
        fi
        for package in $(listed "$manager" "$list"); do
            "is_installed_by_$manager" "$package" || missing+=("$package")
        done
    done
    [ ${#missing[@]} = 0 ] || install_packages "$manager" "${missing[@]}"
}

# conda_environment LIST: prints its folder, after making it if need be.
conda_environment() (
    local packages folder output lock
    read -ra packages <<<"$(listed conda "$1" | sed "s/linux-64/linux-$(uname -m | sed s/x86_//)/g")"
    folder=$(cached "conda/$1" "${packages[@]}")
    # CI runs two steps at a time, and both may want it.
    mkdir -p "$cache/conda"
    exec {lock}>"$folder.lock"
    flock "$lock"
    if [ ! -e "$folder/complete" ]; then
        command -v micromamba >/dev/null ||
            { echo "./dev: this needs micromamba, to install from conda-forge" >&2 && return 1; }
        echo "Installing with micromamba: ${packages[*]}" >&2
        rm -rf "$folder"
        output=$(micromamba create --yes --prefix "$folder" --override-channels \
            --channel conda-forge "${packages[@]}" 2>&1) || { echo "$output" >&2 && return 1; }
        touch "$folder/complete"
    fi
    echo "$folder"
)
