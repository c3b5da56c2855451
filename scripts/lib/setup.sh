# shellcheck shell=bash
# Sourced by the scripts, from the project's root: installs what is missing, and builds.

# Installs those of the given Debian packages that are missing.
need_packages() {
    local package missing=() sudo=()
    if ! command -v dpkg-query >/dev/null; then
        echo "This is not Debian or Ubuntu, so make sure that you have the likes of: $*" >&2
        return
    fi
    for package; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    echo "Installing: ${missing[*]}" >&2
    ((EUID == 0)) || sudo=(sudo)
    "${sudo[@]}" apt-get update -qq >&2
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq -y --no-install-recommends "${missing[@]}" >&2
}

need_compiler() {
    need_packages gcc libc6-dev cmake ninja-build pkg-config uthash-dev libjansson-dev \
        libsqlite3-dev "$@"
}

need_drivers() {
    need_compiler libhiredis-dev libssl-dev libpq-dev libmariadb-dev libzookeeper-mt-dev "$@"
}

# Makes build/venv match tests/requirements.txt.
need_python() {
    cmp -s tests/requirements.txt build/venv/requirements.txt && return
    need_packages python3 python3-venv
    echo "Installing the tests' Python packages in build/venv" >&2
    python3 -m venv build/venv
    build/venv/bin/pip install -q --disable-pip-version-check -r tests/requirements.txt
    cp tests/requirements.txt build/venv/requirements.txt
}

# Debian's PostgreSQL and PgBouncer start a service when installed, so these are only unpacked, into
# build/servers. Their libraries are installed.
need_postgres() {
    [[ ! -d build/servers ]] && command -v dpkg-query >/dev/null || return 0
    local folder=build/servers.new server deb libraries sudo=()
    ((EUID == 0)) || sudo=(sudo)
    echo "Unpacking PostgreSQL and PgBouncer in build/servers, and installing their libraries" >&2
    "${sudo[@]}" apt-get update -qq >&2
    server=$(grep -om 1 'postgresql-[0-9]\+' <<<"$(apt-cache depends postgresql)")
    rm -rf "$folder" && mkdir -p "$folder"
    (cd "$folder" && apt-get download -qq -o APT::Sandbox::User="$(id -un)" "$server" pgbouncer)
    for deb in "$folder"/*.deb; do
        libraries=$(dpkg-deb -f "$deb" Depends | grep -oP '(^|, )\Klib[^,]+' | paste -sd ,)
        "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
            apt-get satisfy -qq -y --no-install-recommends "$libraries, tzdata" >&2
        dpkg-deb -x "$deb" "$folder" && rm "$deb"
    done
    mv "$folder" build/servers
}

# Debian's Prometheus starts a service too. Its promtool needs only the C library.
need_promtool() {
    [[ ! -x build/prometheus/usr/bin/promtool ]] && command -v dpkg-query >/dev/null || return 0
    local folder=build/prometheus.new sudo=()
    ((EUID == 0)) || sudo=(sudo)
    echo "Unpacking promtool in build/prometheus" >&2
    rm -rf "$folder" build/prometheus && mkdir -p "$folder"
    local download=(env -C "$folder" apt-get download -qq prometheus
        -o APT::Sandbox::User="$(id -un)")
    "${download[@]}" 2>/dev/null || { "${sudo[@]}" apt-get update -qq >&2 && "${download[@]}"; }
    dpkg-deb --fsys-tarfile "$folder"/*.deb | tar -x -C "$folder" ./usr/bin/promtool
    rm "$folder"/*.deb
    mv "$folder" build/prometheus
}

# Oracle's server, which Debian does not have.
need_mysql() {
    [[ ! -x build/mysql/bin/mysqld ]] || return 0
    echo "Installing MySQL 8 from conda-forge in build/mysql, which takes micromamba" >&2
    micromamba create -q -y -p "$PWD/build/mysql" --override-channels -c conda-forge mysql-server=8.4
}

need_valkey() {
    [[ ! -x build/valkey/bin/valkey-server ]] || return 0
    echo "Installing Valkey 9 from conda-forge in build/valkey, which takes micromamba" >&2
    micromamba create -q -y -p "$PWD/build/valkey" --override-channels -c conda-forge \
        valkey-server=9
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
        echo "Installing Go $version from conda-forge in build/go" >&2
        micromamba create -q -y -p "$PWD/build/go" --override-channels -c conda-forge \
            "go-nocgo=$version"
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
    need_drivers g++ libcmocka-dev libuv1-dev libzookeeper-java default-jre-headless \
        redis-tools faketime groff-base zsh lua5.4 \
        mariadb-server-core mariadb-client postgresql-client openssl
    need_postgres
    need_promtool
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
