"""Which peers each workload has, which run by default, and at what sizes."""

from dataclasses import dataclass, field

TORCH = ("torch", "torch-compile", "torch-checkpoint")
USUAL = (*TORCH, "jax", "jax-remat")
ON_GPU = ("torch", "torch-graph", "torch-compile", "torch-compile-graph")
# PyTorch's own use of CUDA graphs. It suits a model that is compiled whole, and not a loop's body.
REDUCE_OVERHEAD = "torch-compile-overhead"


@dataclass(frozen=True)
class Workload:
    default_peers: tuple[str, ...]  # The fastest and the leanest.
    peers: tuple[str, ...] = USUAL
    reference: str = "torch-checkpoint"  # Gives the losses to match when no PyTorch peer has run.
    smaller: dict[str, int] = field(default_factory=dict)  # What --full leaves out.
    skipped: dict[str, str] = field(default_factory=dict)
    gpu_lean: tuple[str, ...] = ("torch-checkpoint",)
    compiled_whole: bool = False

    def all_peers(self, device: str) -> tuple[str, ...]:
        if device == "cpu":
            return self.peers
        return (*self.usual_peers(device), *[REDUCE_OVERHEAD] * self.compiled_whole)

    def usual_peers(self, device: str) -> tuple[str, ...]:
        return self.default_peers if device == "cpu" else (*ON_GPU, *self.gpu_lean)


WORKLOADS = {
    "mlp": Workload(
        ("torch", "jax"),
        reference="torch",
        skipped=dict.fromkeys(("torch-checkpoint", "jax-remat"), "nothing worth recomputing"),
        gpu_lean=(),
        compiled_whole=True,
    ),
    "resnet": Workload(("torch", "torch-checkpoint"), compiled_whole=True),
    "video": Workload(("torch", "torch-checkpoint"), peers=(*USUAL, "torch-batched"), smaller={"T": 16}),
    "likelihood": Workload(
        ("torch-compile", "jax-chunked"),
        peers=("torch", "torch-chunked", "torch-compile", "jax", "jax-chunked"),
        reference="torch-chunked",
        gpu_lean=("torch-chunked",),
    ),
    "pointnet": Workload(("torch", "torch-checkpoint", "jax"), smaller={"N": 50_000}, compiled_whole=True),
    "convlstm": Workload(("torch", "torch-checkpoint")),
    "mdlstm": Workload(("torch", "torch-checkpoint"), peers=(*USUAL, "torch-naive")),
    "gpt2": Workload(("torch", "torch-checkpoint"), smaller={"T": 256}),
    "context": Workload(TORCH, TORCH, smaller={"T": 8192}, compiled_whole=True),
    "lora": Workload(TORCH, TORCH, smaller={"T": 1024}),
    "contrastive": Workload(TORCH, TORCH, smaller={"B": 8192}, compiled_whole=True),
    "slide": Workload(TORCH, TORCH, smaller={"SIZE": 1024}, compiled_whole=True),
}


def every_peer(device: str) -> list[str]:
    return sorted({peer for workload in WORKLOADS.values() for peer in workload.all_peers(device)})
