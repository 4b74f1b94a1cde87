#!/usr/bin/env bash
# Gradescope runs this once, as root, to build the autograder's image.
set -euo pipefail
source_folder=/autograder/source
if [ -f "$(dirname "$0")/requirements.txt" ]; then source_folder=$(cd "$(dirname "$0")" && pwd); fi

python=python3
# The course needs Python 3.11 or newer, and Ubuntu 22.04 comes with 3.10.
if ! python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then python=python3.11; fi
if ! "$python" -c 'import ensurepip'; then
    apt-get update
    DEBIAN_FRONTEND=noninteractive apt-get install -y "$python" "$python-venv"
fi
"$python" -m venv "$source_folder/venv"
"$source_folder/venv/bin/python" -m pip install -r "$source_folder/requirements.txt"
