#!/bin/sh
# The wrapper that --python writes: python/test_wrapper.py uses it, and mypy and ruff read it.
set -eu
# shellcheck source=tests/installed/checks
. "$SOURCE/tests/installed/checks"
python=$("$SOURCE/tests/installed/need-python" numpy scipy mypy ruff)
cp -R "$SOURCE/tests/installed/python" wrappers
cd wrappers
for model in net names bare; do
    gradc $model.gdl -o $model.c --python --isa portable
done
gradc net.gdl -o timed.c --python --isa portable --entries forward --profile --link-runtime
gradc net.gdl -o stored.c --python --isa portable --entries forward --link-runtime --freeze fc --store fc=int8
gradc decay.gdl -o decay.c --python --isa portable --entries hvp,jvp --trace-non-finite --link-runtime
gradc net.gdl -o gpu.cu --python --entries forward

emulator=$BUILD/tests/cuda/emulator/libcuda-emulator.so
[ ! -f "$emulator" ] || export CUDA_EMULATOR_LIBRARY="$emulator"
CFLAGS='-O0 -Wall -Wextra -Wpedantic -Werror' "$python" -W error -m unittest test_wrapper test_scipy

"$python" -m ruff check --config "$SOURCE/ruff.toml" net.py names.py bare.py timed.py decay.py gpu.py
"$python" -m mypy --strict --cache-dir=/dev/null names.py bare.py timed.py decay.py typed_use.py
