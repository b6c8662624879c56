#!/bin/sh
# samples/likelihood: SciPy's basinhopping, on two data sets and one build, finds the parameters that made the data.
set -eu
# shellcheck source=tests/installed/checks
. "$SOURCE/tests/installed/checks"
"$SOURCE/scripts/need-packages" make
python=$("$SOURCE/tests/installed/need-python" numpy scipy)
prints 'recovered: each' make -C likelihood run GRADC=gradc PYTHON="$python" GRADCFLAGS='--isa avx2,neon,portable'
echo "$printed"
gradc "$SOURCE/tests/installed/python/misra.gdl" -o likelihood/build/misra.c --python --entries hvp --isa portable
PYTHONPATH=likelihood:likelihood/build:$SOURCE/tests/installed/python "$python" -B -m unittest test_errors
