#!/usr/bin/env bash
# Runs the tests with Windows builds of Python, ripgrep and every dependency, under Wine. Arguments go to pytest:
#
#   scripts/test_on_wine.sh tests/files -k glob
#
# Needs x86-64 Linux with micromamba, uv, and Debian's packages wine, wine64, binutils-mingw-w64-x86-64 and iproute2.
# The first run downloads what it needs into .wine/, or into WINE_FOLDER. Delete that folder to start afresh.
set -euo pipefail
cd "$(dirname "$0")/.."

folder=$(realpath -m "${WINE_FOLDER:-.wine}")
python=$folder/python
packages=$python/Lib/site-packages
export PATH="/usr/lib/wine:$PATH" WINEPREFIX=$folder/prefix WINEDEBUG=-all LC_ALL=C.UTF-8
# No Mono, Gecko, debugger window or menu entries. Microsoft's C runtime, which Python brings, in place of Wine's.
export WINEDLLOVERRIDES='mscoree,mshtml,winedbg.exe,winemenubuilder.exe=;ucrtbase=n,b'

for program in micromamba uv wine64 x86_64-w64-mingw32-ld ip unshare; do
  command -v $program >/dev/null || { echo "$program is not installed. See the top of $0." >&2 && exit 2; }
done

# Loopback is Wine's only network. Its server is stopped afterwards, or the next run would join it in the old one.
# Windows Python cannot start with a terminal or a file of Linux as its standard streams, so it gets pipes.
wine() {
  : | unshare --map-root-user --net sh -c '
    ip link set lo up || exit
    trap "wineserver64 -k; wineserver64 -w" EXIT
    trap "exit 130" INT TERM
    wine64 "$@"' sh "$@" 2>&1 | cat
}

install_python() {
  micromamba create -q -y -p "$python" --platform win-64 -c conda-forge python=3.12
  mv "$python/DLLs/_wmi.pyd" "$python/DLLs/_wmi.off" # Wine aborts in the query that `platform` makes with it.
}

make_prefix() {
  wine winecfg -v win10
  # ripgrep needs one function from a library that Wine 8 lacks. This one forwards it to an older name.
  printf 'LIBRARY bcryptprimitives.dll\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n' >"$folder/forward.def"
  x86_64-w64-mingw32-as -o "$folder/empty.o" /dev/null
  x86_64-w64-mingw32-ld --shared -e 0 -o "$forwarder" "$folder/empty.o" "$folder/forward.def"
}

install_packages() {
  uv pip install -q --python-platform x86_64-pc-windows-msvc --python-version 3.12 --target "$packages" \
    --link-mode copy -c constraints.txt -e '.[test]' distlib
  mkdir -p "$python/Scripts"
  cp "$packages/bin/rg.exe" "$python/Scripts/"
  # Wine 8 aborts in CopyFile2. Without it, shutil copies by reading and writing.
  echo 'import _winapi; vars(_winapi).pop("CopyFile2", None)' >"$packages/wine.pth"
  # It also refuses the keep-alive options, which Anthropic's SDK sets wherever Python has them.
  echo 'import _socket; [vars(_socket).pop(f"TCP_KEEP{each}", None) for each in ("IDLE", "INTVL", "CNT")]' \
    >>"$packages/wine.pth"
  # uv writes commands for the system that it runs on, so nearfar.exe is made here.
  [[ -e $python/Scripts/nearfar.exe ]] || wine "$python/python.exe" -c 'import sysconfig, distlib.scripts
distlib.scripts.ScriptMaker(None, sysconfig.get_path("scripts")).make("nearfar = nearfar.cli:program")'
}

forwarder=$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll
mkdir -p "$folder"
[[ -e $python/DLLs/_wmi.off ]] || install_python
[[ -e $forwarder ]] || make_prefix
install_packages
wine "$python/python.exe" -m pytest -o cache_dir="$folder/pytest" "$@"
