"""The package's build for CUDA, on the emulator. PyTorch cannot allocate there, so this lends it plain addresses."""

import ctypes
from pathlib import Path

import pytest
import torch
from test_compile import Deep

from compare import close, twins
from gradc.library import Instance, Options
from gradc.torch.program import Program


@pytest.mark.full
def test_it_runs_on_the_callers_device_memory_and_stream(monkeypatch):
    monkeypatch.setenv("NVCC", str(Path(__file__).parents[1] / "cuda" / "emulator" / "compile"))
    x = torch.randn(4, 8)
    lean, eager = twins(Deep(8), x)
    (version,), on_cpu = lean._engine.ready, lean._engine.workspace.program
    program = Program(version.text, version.sketch, on_cpu.wanted, on_cpu.options, torch.device("cuda", 0))
    cuda, stream = ctypes.CDLL(str(program.library.path)), ctypes.c_void_p()

    def copy(to, source, size):
        assert not cuda.cudaMemcpy(*map(ctypes.c_void_p, (to, source, size)), 4) and not cuda.cudaDeviceSynchronize()

    def on_device(tensor):
        address = ctypes.c_void_p()
        assert not cuda.cudaMalloc(ctypes.byref(address), ctypes.c_size_t(tensor.nbytes))
        copy(address.value, tensor.data_ptr(), tensor.nbytes)
        return address.value

    def from_device(address, like):
        tensor = torch.empty_like(like)
        copy(tensor.data_ptr(), address, tensor.nbytes)
        return tensor

    assert not cuda.cudaStreamCreateWithFlags(ctypes.byref(stream), 1)
    memory = on_device(torch.zeros(program.library.bytes, dtype=torch.uint8))
    instance = Instance(program.library, Options(stream=stream, memory=memory, memory_bytes=program.library.bytes))
    values, gradients = ([on_device(slot.tensor) for slot in program.slots] for _ in range(2))
    loss, wanted = on_device(torch.zeros(())), eager(x)
    instance.lend(values, gradients)
    instance.run("grad", 0, [], [on_device(x), on_device(torch.tensor(2.0))], [loss, 0])
    instance.close()
    (2 * wanted).backward()
    close(from_device(loss, wanted), wanted)
    for slot, gradient in zip(program.slots, gradients, strict=True):
        close(from_device(gradient, slot.tensor), eager.get_parameter(slot.full_name).grad)
