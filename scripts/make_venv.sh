#!/bin/sh
# make_venv.sh PYTHON...: make .venv with the first Python that Whosin can run on.
# A .venv that it can already run in is kept. Any other is replaced.
set -eu

# Prints why not. Even Python 2 can run this.
is_supported() {
    "$1" -c '
import platform, sys
if sys.version_info < (3, 11):
    sys.exit("it is Python %s, which is too old" % platform.python_version())
if sys.version_info >= (3, 15):
    sys.exit("it is Python %s, for which the pinned ONNX Runtime is too old" % platform.python_version())
try:
    import sqlite3
except ImportError:
    sys.exit("it was built without SQLite")
if sqlite3.sqlite_version_info < (3, 35):
    sys.exit("it has SQLite %s, which is too old" % sqlite3.sqlite_version)
try:
    import '"$2"'
except ImportError:
    sys.exit("it has no venv module (on Debian and Ubuntu, install python%d.%d-venv)" % sys.version_info[:2])
' 2>&1
}

is_supported .venv/bin/python pip >/dev/null && exit

problems=
for python; do
    if ! command -v "$python" >/dev/null; then
        problem='it is not installed'
    elif problem=$(is_supported "$python" 'ensurepip, venv'); then
        "$python" -m venv --clear .venv
        # Python 3.11 adds it to every environment, and nothing here uses it.
        exec .venv/bin/python -m pip uninstall --quiet --quiet --yes setuptools
    fi
    problems="$problems
  $python: $(printf '%s\n' "$problem" | head -n 1)"
done

cat >&2 <<END
Whosin needs Python 3.11 to 3.14, with its venv module and SQLite 3.35 or later. Tried:$problems
Install one from your system's packages or python.org, and run this again with PYTHON=ITS_PATH.
Or let uv (https://docs.astral.sh/uv/) fetch one: uv venv --clear --seed --managed-python --python 3.12
END
exit 1
