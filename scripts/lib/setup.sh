# shellcheck shell=bash
# Sourced by the scripts, from the project's root: installs what is missing, and builds.

install_announced='' apt_updated=''

# Runs one step of an installation, showing its output only if it fails. However many steps a script
# takes, the user sees one line.
quietly() {
    local log=build/install.log output status=0
    if [[ ! $install_announced ]]; then
        install_announced=yes
        echo "Installing the packages that are missing (details in $log)" >&2
        mkdir -p build && : >"$log"
    fi
    output=$("$@" 2>&1 </dev/null) || status=$?
    printf '+ %s\n%s\n' "$*" "$output" >>"$log"
    ((status == 0)) || printf '%s\nThis failed: %s\n' "$output" "$*" >&2
    return "$status"
}

# What sudo itself says, such as its prompt, goes to descriptor 3, where `quietly` cannot hide it.
as_root() {
    if (($(id -u) == 0)); then
        "$@"
    else
        sudo sh -c 'exec "$@" 2>&1' sh "$@" 2>&3
    fi
}

apt_get() {
    quietly as_root env DEBIAN_FRONTEND=noninteractive apt-get -q -y "$@" 3>&2
}

apt_update() {
    [[ $apt_updated ]] || apt_get update
    apt_updated=yes
}

# apt_download FOLDER PACKAGE...: makes the folder afresh, with those packages' .deb files in it.
apt_download() {
    local folder=$1
    shift
    rm -rf "$folder" && mkdir -p "$folder"
    quietly env -C "$folder" apt-get download -q -o APT::Sandbox::User="$(id -un)" "$@"
}

# conda_create FOLDER PACKAGE...: installs packages from conda-forge, which takes micromamba.
conda_create() {
    quietly micromamba create -q -y -p "$PWD/$1" --override-channels -c conda-forge "${@:2}"
}

# Installs those of the given Debian packages that are missing.
need_packages() {
    local package missing=()
    if ! command -v dpkg-query >/dev/null; then
        echo "This is not Debian or Ubuntu, so make sure that you have the likes of: $*" >&2
        return
    fi
    for package; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    apt_update
    apt_get install --no-install-recommends "${missing[@]}"
}

need_compiler() {
    need_packages gcc libc6-dev cmake ninja-build pkg-config uthash-dev libjansson-dev \
        libsqlite3-dev "$@"
}

need_drivers() {
    need_compiler libhiredis-dev libssl-dev libpq-dev libmariadb-dev libzookeeper-mt-dev \
        libnghttp2-dev libprotobuf-c-dev protobuf-c-compiler libcurl4-openssl-dev "$@"
}

# Makes build/venv match tests/requirements.txt.
need_python() {
    cmp -s tests/requirements.txt build/venv/requirements.txt && return
    need_packages python3 python3-venv python3-dev
    quietly python3 -m venv build/venv
    quietly build/venv/bin/pip install --disable-pip-version-check -r tests/requirements.txt
    cp tests/requirements.txt build/venv/requirements.txt
}

# Debian's PostgreSQL and PgBouncer start a service when installed, so these are only unpacked, into
# build/servers. Their libraries are installed.
need_postgres() {
    [[ ! -d build/servers ]] && command -v dpkg-query >/dev/null || return 0
    local folder=build/servers.new server deb libraries
    apt_update
    server=$(grep -om 1 'postgresql-[0-9]\+' <<<"$(apt-cache depends postgresql)")
    apt_download "$folder" "$server" pgbouncer
    for deb in "$folder"/*.deb; do
        libraries=$(dpkg-deb -f "$deb" Depends | grep -oP '(^|, )\Klib[^,]+' | paste -sd ,)
        apt_get satisfy --no-install-recommends "$libraries, tzdata"
        dpkg-deb -x "$deb" "$folder" && rm "$deb"
    done
    mv "$folder" build/servers
}

# unpack_programs FOLDER PATTERN PACKAGE...: takes programs that need only the C library out of
# Debian packages that would start a service.
unpack_programs() {
    local folder=$1 pattern=$2 deb
    shift 2
    [[ ! -d $folder ]] && command -v dpkg-query >/dev/null || return 0
    apt_update
    apt_download "$folder.new" "$@"
    for deb in "$folder.new"/*.deb; do
        dpkg-deb --fsys-tarfile "$deb" | tar -x -C "$folder.new" --wildcards "./usr/bin/$pattern"
        rm "$deb"
    done
    mv "$folder.new" "$folder"
}

need_promtool() {
    unpack_programs build/prometheus promtool prometheus
}

need_etcd() {
    unpack_programs build/etcd 'etcd*' etcd-server etcd-client
}

# Debian has no API server.
need_kubernetes() {
    [[ ! -x build/kubernetes/bin/kube-apiserver ]] || return 0
    conda_create build/kubernetes kubernetes-server=1.34 kubernetes-client=1.34
}

# Oracle's server, which Debian does not have.
need_mysql() {
    [[ ! -x build/mysql/bin/mysqld ]] || return 0
    conda_create build/mysql mysql-server=8.4
}

need_valkey() {
    [[ ! -x build/valkey/bin/valkey-server ]] || return 0
    conda_create build/valkey valkey-server=9
}

# Whether the `go` on the PATH can build bench/go, if only by fetching a newer toolchain.
go_will_do() {
    go -C bench/go list -m &>/dev/null
}

# Puts such a Go on the PATH: the machine's own, or else conda-forge's, or else Debian's.
need_go() {
    local version
    version=$(awk '$1 == "go" { sub(/\.[0-9]+$/, "", $2); print $2 }' bench/go/go.mod)
    go_will_do && return
    if [[ ! -x build/go/bin/go ]] && command -v micromamba >/dev/null; then
        conda_create build/go "go-nocgo=$version"
    fi
    [[ -x build/go/bin/go ]] || need_packages golang-go ca-certificates
    PATH=$PWD/build/go/bin:$PATH
    go_will_do && return
    echo "The benchmark's Go peers need Go $version. Install it, or micromamba to fetch it." >&2
    return 1
}

# Every driver, every server and the test tools. Where there is a choice, these are the packages
# that start no system service.
need_test_tools() {
    need_drivers g++ libcmocka-dev libuv1-dev libasio-dev libzookeeper-java default-jre-headless \
        redis-tools faketime groff-base zsh lua5.4 \
        mariadb-server-core mariadb-client postgresql-client openssl
    need_postgres
    need_promtool
    need_etcd
    need_python
}

# Builds a preset into build/PRESET, showing the output only if that fails.
build() {
    local preset=$1 output
    shift
    output=$({ cmake --preset "$preset" "$@" && cmake --build --preset "$preset"; } 2>&1) || {
        grep -v '^\[[0-9]*/[0-9]*\] ' <<<"$output" >&2
        return 1
    }
}
