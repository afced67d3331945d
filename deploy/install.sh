#!/usr/bin/env bash
# Installs, upgrades or removes the Trodden service. docs/deployment.md has the details.
#
# There are two slots, a and b. A new version is built and checked in the spare one, and only
# then does the link `current` move to it.
set -euo pipefail
umask 022

readonly USAGE="usage: $0 [OPTION]...
Installs this copy of Trodden as a service, or upgrades the installed one to it.

  --python PROGRAM  Python 3.11 or later (default: the installed version's, or else python3)
  --wheels FOLDER   take every dependency from FOLDER, and nothing from the network
  --uninstall       remove Trodden, but keep its model and configuration
  --purge           remove those too
  --root FOLDER     work under FOLDER as the present user, to try all this out"
readonly UNITS=(trodden.service trodden@.service trodden.target)

main() {
    read_options "$@"
    [[ $root || $EUID == 0 ]] || fail "this needs root; run it with sudo"
    checkout=$(realpath "$(dirname "$0")/..")
    slots=$root/opt/trodden
    launcher=$root/usr/local/bin/trodden
    config=$root/etc/trodden/trodden.toml
    rule=$root/etc/udev/rules.d/99-trodden.rules
    unit_folder=$root/etc/systemd/system
    state=$root/var/lib/trodden
    cache=$root/var/cache/trodden
    "$action"
}

read_options() {
    action=install_or_upgrade python='' wheels='' root=''
    while (($#)); do
        case $1 in
            --python | --wheels | --root)
                [[ ${2-} ]] || fail "$1 needs a value; see --help"
                printf -v "${1#--}" %s "$2"
                shift ;;
            --uninstall) [[ $action == purge ]] || action=uninstall ;;
            --purge) action=purge ;;
            -h | --help) echo "$USAGE" && exit ;;
            *) fail "unknown option $1; see --help" ;;
        esac
        shift
    done
    [[ ! $wheels || -d $wheels ]] || fail "there is no folder $wheels; check --wheels"
    [[ ! $root ]] || root=$(realpath --canonicalize-missing "$root")
    root=${root%/}
}

install_or_upgrade() {
    choose_slots
    choose_python
    mkdir -p "$slots"
    exec {lock}<"$slots"
    flock --nonblock "$lock" || fail "another installer is running; wait for it"

    trap abandon EXIT
    build
    prepare_system
    back_up_models
    echo "Compiling the kernels, which takes minutes on a small computer."
    as_service "$new/bin/trodden" compile
    trap - EXIT

    if ! switch_to "$new"; then
        [[ ! $old ]] || take_models_back || echo "The old version cannot read a model." >&2
        [[ ! $old ]] || switch_to "$old" || echo "The old version does not start either." >&2
        fail "the new version did not start${old:+, so the old one is back}; see its journal"
    fi
    echo "Installed $("$launcher" --version)."
    [[ $old ]] || echo "Check $config and $rule, then: systemctl enable --now trodden"
}

# An old version that no longer runs, say because its Python is gone, is simply replaced.
choose_slots() {
    old=$(readlink --canonicalize-existing "$slots/current") || old=''
    [[ $old == */a ]] && new=$slots/b || new=$slots/a
    "$slots/current/bin/trodden" --version &>/dev/null || old=''
}

choose_python() {
    [[ $python || ! $old ]] || python=$(realpath "$old/bin/python")
    python=${python:-python3}
    "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
        fail "$python is not Python 3.11 or later; name one with --python"
    python=$("$python" -c 'import os, sys; print(os.path.realpath(sys.executable))')
    [[ $root || ! $python =~ ^/(home|root|tmp)/ ]] ||
        fail "the units hide $python from the service; name one under /usr or /opt with --python"
}

# It builds from a copy, because pip leaves files wherever it builds.
build() {
    echo "Building in $new."
    rm -rf "$new"
    "$python" -m venv "$new"
    mkdir "$new/source"
    cp -R "$checkout"/{pyproject.toml,constraints.txt,README.md,systemd,deploy} \
        "$checkout"/{trodden,actors,drivers,motion,runtime} "$new/source"
    local origin=(--constraint "$new/source/constraints.txt")
    [[ ! $wheels ]] || origin=(--isolated --no-index --find-links "$wheels")
    "$new/bin/python" -m pip install --quiet --no-cache-dir "${origin[@]}" "$new/source[all]"
}

prepare_system() {
    install -d -m 700 "$state" "$cache"
    [[ -e $config ]] || install -D -m 644 "$checkout/deploy/trodden.toml" "$config"
    [[ -e $rule ]] || install -D -m 644 "$checkout/deploy/99-trodden.rules" "$rule"
    [[ ! $root ]] || return 0
    getent passwd trodden >/dev/null ||
        useradd --system --user-group --groups dialout --home-dir "$state" \
            --shell /usr/sbin/nologin trodden
    chown trodden: "$state" "$cache"
    if [[ -S /run/udev/control ]]; then
        udevadm control --reload
        udevadm trigger --subsystem-match=tty
    fi
}

# This also shows that the new version accepts the configuration and each floor's model. The old
# version writes the backups, in a format that it can read again.
back_up_models() {
    local models model said
    declare -gA backups=()
    models=$(as_service "$new/bin/python" -I "$new/source/deploy/model_paths.py" "$config" "$root")
    [[ $models ]] || return 0
    while IFS= read -r model; do
        as_service "$new/bin/trodden" model check --model "$model"
        said=$(as_service "${old:-$new}/bin/trodden" model backup --model "$model")
        echo "$said"
        said=${said#Backed up as }
        backups[$model]=${said%.}
    done <<<"$models"
}

# The new version may have converted some before it failed.
take_models_back() {
    local model status=0
    for model in "${!backups[@]}"; do
        as_service "$old/bin/trodden" model check --model "$model" &>/dev/null ||
            as_service "$old/bin/trodden" model restore --model "$model" \
                --from "${backups[$model]}" || status=1
    done
    return "$status"
}

abandon() {
    rm -rf "$new"
    fail "stopped${old:+, and the old version is kept}; mend the fault above and run this again"
}

switch_to() {
    sync --file-system "$1" &&
        install -D -m 644 -t "$unit_folder" "${UNITS[@]/#/$1/source/systemd/}" &&
        ln -sfn "${1##*/}" "$slots/current" &&
        mkdir -p "${launcher%/*}" && ln -sf "$slots/current/bin/trodden" "$launcher" &&
        if_booted systemctl daemon-reload &&
        if_booted systemctl try-restart trodden.service 'trodden@*.service'
}

uninstall() {
    if [[ -e $unit_folder/trodden.service ]]; then
        if_booted systemctl stop trodden.service trodden.target 'trodden@*.service'
    fi
    rm -f "${UNITS[@]/#/$unit_folder/}" "$unit_folder"/*.wants/trodden.{service,target} "$launcher"
    rm -rf "$slots" "$cache" "$root/run/trodden"
    if_booted systemctl daemon-reload
    echo "Uninstalled Trodden."
    [[ $action == purge ]] || echo "Kept $state, ${config%/*} and $rule; --purge removes them."
}

purge() {
    uninstall
    rm -rf "$state" "${config%/*}" "$rule" "$unit_folder"/trodden{,@*}.service.d
    if [[ ! $root ]] && getent passwd trodden >/dev/null; then
        userdel trodden
    fi
}

# With a bare environment, as under systemd: numba's cache depends on some variables.
as_service() {
    local become=()
    [[ $root ]] || become=(setpriv --reuid trodden --regid trodden --init-groups)
    env --ignore-environment --chdir / NUMBA_CACHE_DIR="$cache" "${become[@]}" "$@"
}

if_booted() {
    [[ ! -d $root/run/systemd/system ]] || "$@"
}

fail() {
    echo "${0##*/}: $1" >&2
    exit 1
}

main "$@"
