"""Published architectures at small sizes, and modules as people write them. Each entry gives an Example."""

from typing import Any, NamedTuple

import torch
from torch import nn
from torch.export import Dim
from torch.nn import functional as F

ARCHITECTURES = {}

B, T = Dim("B", max=4), Dim("T", max=12)


class Example(NamedTuple):
    model: nn.Module
    inputs: Any  # gives the keyword arguments for a batch and a length
    shapes: dict
    loss: Any = None


def architecture(make):
    ARCHITECTURES[make.__name__] = make
    return make


def without_dropout(model):
    """So that the eager module's results can be matched."""
    for module in model.modules():
        for name in ("p", "drop_prob", "dropout", "attention_dropout", "activation_dropout"):
            if isinstance(getattr(module, name, None), float):
                setattr(module, name, 0.0)
    return model


def classifier(model, size=32, name="x"):
    def inputs(batch, _):
        return {name: torch.randn(batch, 3, size, size), "target": torch.randint(5, (batch,))}

    return Example(model, inputs, {name: {0: B}, "target": {0: B}}, F.cross_entropy)


def shaken(model):
    """Some layers start at zero, which would hide all that is behind them."""
    for parameter in model.parameters():
        if not parameter.any() or parameter.abs().max() < 1e-4:
            parameter.data.normal_(0, 0.1)
    return model


# ---- torchvision and timm ----


@architecture
def torchvision_resnet():
    from torchvision.models import resnet

    return classifier(resnet.ResNet(resnet.Bottleneck, [1, 1, 5, 1], num_classes=5, width_per_group=4), 40)


@architecture
def torchvision_efficientnet():
    from torchvision.models import efficientnet as e

    blocks = [
        e.MBConvConfig(1, 3, 1, 8, 8, 1),
        e.MBConvConfig(2, 5, 2, 8, 16, 3),
        e.FusedMBConvConfig(2, 3, 2, 16, 16, 2),
    ]
    return classifier(e.EfficientNet(blocks, 0.2, num_classes=5, last_channel=16))


@architecture
def torchvision_convnext():
    from torchvision.models import convnext as c

    return classifier(c.ConvNeXt([c.CNBlockConfig(8, 16, 2), c.CNBlockConfig(16, None, 4)], 0.1, 0.5, num_classes=5))


@architecture
def torchvision_vit():
    from torchvision.models import VisionTransformer

    return classifier(shaken(VisionTransformer(32, 8, 4, 2, 16, 32, dropout=0.1, num_classes=5)))


@architecture
def torchvision_deeplab():
    from torchvision.models import _utils, resnet
    from torchvision.models.segmentation import deeplabv3, fcn

    body = resnet.ResNet(resnet.BasicBlock, [1, 1, 1, 1])
    backbone = _utils.IntermediateLayerGetter(body, {"layer1": "aux", "layer2": "out"})
    model = deeplabv3.DeepLabV3(backbone, deeplabv3.DeepLabHead(128, 5, (1, 2)), fcn.FCNHead(64, 5))

    def inputs(batch, _):
        return {"x": torch.randn(batch, 3, 24, 28), "target": torch.randint(5, (batch, 24, 28))}

    def loss(result, target):
        return F.cross_entropy(result["out"], target) + 0.5 * F.cross_entropy(result["aux"], target)

    return Example(model, inputs, {"x": {0: B}, "target": {0: B}}, loss)


@architecture
def timm_resnet():
    from timm.models import resnet

    model = resnet.ResNet(
        resnet.BasicBlock, (1, 2, 1, 1), 5, channels=(8, 8, 16, 16), stem_type="deep", stem_width=8, avg_down=True
    )
    return classifier(shaken(model), 40)


@architecture
def timm_efficientnet():
    import timm

    options = {"channel_multiplier": 0.25, "depth_multiplier": 0.3, "drop_path_rate": 0.1, "pad_type": "same"}
    return classifier(timm.models.efficientnet._gen_efficientnet("efficientnet_b0", num_classes=5, **options), 40)


@architecture
def timm_convnext():
    from timm.models import ConvNeXt

    return classifier(shaken(ConvNeXt(num_classes=5, depths=(1, 1, 4, 1), dims=(8, 8, 16, 16), drop_path_rate=0.1)))


@architecture
def timm_vit():
    from timm.models import VisionTransformer

    return classifier(VisionTransformer(32, 8, num_classes=5, embed_dim=16, depth=4, num_heads=2, drop_path_rate=0.1))


# ---- transformers ----

SMALL = {"vocab_size": 50, "hidden_size": 16, "intermediate_size": 24, "num_attention_heads": 4, "num_hidden_layers": 4}


def tokens(batch, length):
    return torch.randint(3, 50, (batch, length))


def padding_mask(batch, length):
    return (torch.arange(length) < length - torch.arange(batch)[:, None]).long()


def language_model(model):
    def inputs(batch, length):
        ids = tokens(batch, length)
        return {"input_ids": ids, "attention_mask": padding_mask(batch, length), "labels": ids}

    return Example(model, inputs, dict.fromkeys(("input_ids", "attention_mask", "labels"), {0: B, 1: T}))


@architecture
def gpt2():
    import transformers as t

    return language_model(
        t.GPT2LMHeadModel(
            t.GPT2Config(vocab_size=50, n_positions=16, n_embd=16, n_layer=4, n_head=2, bos_token_id=0, eos_token_id=0)
        )
    )


@architecture
def llama_with_peft():
    import peft
    import transformers as t

    base = t.LlamaForCausalLM(t.LlamaConfig(**SMALL, num_key_value_heads=2))
    config = peft.LoraConfig(task_type="CAUSAL_LM", r=2, lora_dropout=0.1, target_modules=["q_proj", "v_proj"])
    return language_model(shaken(peft.get_peft_model(base, config)))


@architecture
def mixtral():
    import transformers as t

    config = t.MixtralConfig(
        **SMALL | {"num_hidden_layers": 2}, num_key_value_heads=2, num_local_experts=4, initializer_range=0.2
    )
    return language_model(t.MixtralForCausalLM(config))


@architecture
def bert():
    import transformers as t

    return language_model(t.BertForMaskedLM(t.BertConfig(**SMALL, max_position_embeddings=16)))


@architecture
def t5():
    import transformers as t

    config = t.T5Config(
        vocab_size=50,
        d_model=16,
        d_kv=4,
        d_ff=24,
        num_layers=2,
        num_decoder_layers=5,
        num_heads=2,
        decoder_start_token_id=0,
    )

    def inputs(batch, length):
        return {
            "input_ids": tokens(batch, length),
            "attention_mask": padding_mask(batch, length),
            "labels": tokens(batch, length - 1),
        }

    shapes = {"input_ids": {0: B, 1: T}, "attention_mask": {0: B, 1: T}, "labels": {0: B, 1: Dim("L", max=12)}}
    return Example(t.T5ForConditionalGeneration(config), inputs, shapes)


@architecture
def whisper():
    import transformers as t

    sides = {
        f"{side}_{name}": n for side in ("encoder", "decoder") for name, n in (("attention_heads", 2), ("ffn_dim", 24))
    }
    special = {f"{name}_token_id": 1 for name in ("pad", "bos", "eos", "decoder_start")}
    sizes = {"num_mel_bins": 8, "d_model": 16, "max_source_positions": 10, "max_target_positions": 16}
    config = t.WhisperConfig(vocab_size=50, encoder_layers=2, decoder_layers=4, **sizes, **sides, **special)

    def inputs(batch, length):
        return {"input_features": torch.randn(batch, 8, 20), "labels": tokens(batch, length)}

    return Example(
        t.WhisperForConditionalGeneration(config), inputs, {"input_features": {0: B}, "labels": {0: B, 1: T}}
    )


@architecture
def clip():
    import transformers as t

    small = SMALL | {"num_hidden_layers": 2}
    text = small | {"max_position_embeddings": 16, "bos_token_id": 0, "eos_token_id": 49}
    config = t.CLIPConfig(text_config=text, vision_config=small | {"image_size": 16, "patch_size": 8}, projection_dim=8)

    def inputs(batch, length):
        ids = tokens(batch, length).index_fill(1, torch.tensor(length - 2), 49)
        return {"input_ids": ids, "pixel_values": torch.randn(batch, 3, 16, 16), "return_loss": True}

    return Example(t.CLIPModel(config), inputs, {"input_ids": {0: B, 1: T}, "pixel_values": {0: B}})


# ---- torch.nn ----


class Tagger(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(50, 6, padding_idx=3)
        self.lstm = nn.LSTM(6, 5, num_layers=2, batch_first=True, bidirectional=True, dropout=0.2)
        self.head = nn.Linear(10, 50)

    def forward(self, words, tags):
        states, (last, _) = self.lstm(self.embedding(words))
        return F.cross_entropy(self.head(states).transpose(1, 2), tags) + last.square().mean()


class Encoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(50, 8)
        self.encoder = nn.TransformerEncoder(
            nn.TransformerEncoderLayer(8, 2, 16, batch_first=True), 4, enable_nested_tensor=False
        )
        self.head = nn.Linear(8, 50)

    def forward(self, words, tags):
        causal = nn.Transformer.generate_square_subsequent_mask(words.shape[1]) < 0
        padding = (words == 7) & (torch.arange(words.shape[1]) > 0)
        states = self.encoder(self.embedding(words), mask=causal, src_key_padding_mask=padding)
        return F.cross_entropy(self.head(states).flatten(0, 1), tags.flatten())


def tagging(model):
    return Example(
        model,
        lambda b, t: {"words": tokens(b, t), "tags": tokens(b, t)},
        dict.fromkeys(("words", "tags"), {0: B, 1: T}),
    )


@architecture
def lstm():
    return tagging(Tagger())


@architecture
def transformer_encoder():
    return tagging(Encoder())


def double_conv(cin, cout):
    return nn.Sequential(
        *(nn.Conv2d(cin, cout, 3, padding=1, bias=False), nn.BatchNorm2d(cout), nn.ReLU(inplace=True)),
        *(nn.Conv2d(cout, cout, 3, padding=1), nn.GroupNorm(2, cout), nn.ReLU(inplace=True)),
    )


class UNet(nn.Module):
    def __init__(self, widths=(4, 8, 12)):
        super().__init__()
        self.down = nn.ModuleList(double_conv(a, b) for a, b in zip((3, *widths), widths))
        self.up = nn.ModuleList(nn.ConvTranspose2d(b, a, 2, stride=2) for a, b in zip(widths, widths[1:]))
        self.merge = nn.ModuleList(double_conv(2 * a, a) for a in widths[:-1])
        self.head = nn.Conv2d(widths[0], 1, 1)

    def forward(self, image, mask):
        x, skips = image, []
        for k, block in enumerate(self.down):
            x = block(F.max_pool2d(x, 2) if k else x)
            skips.append(x)
        for up, merge, skip in reversed(list(zip(self.up, self.merge, skips))):
            x = merge(torch.cat([skip, up(x)], 1))
        return F.binary_cross_entropy_with_logits(self.head(x).squeeze(1), mask)


@architecture
def unet():
    height = 4 * Dim("H", max=12)
    shapes = {"image": {0: B, 2: height}, "mask": {0: B, 1: height}}
    return Example(UNet(), lambda b, h: {"image": torch.randn(b, 3, 4 * h, 8), "mask": torch.rand(b, 4 * h, 8)}, shapes)


class PointNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.transform = nn.Sequential(
            nn.Conv1d(3, 8, 1), nn.ReLU(), nn.AdaptiveMaxPool1d(1), nn.Flatten(), nn.Linear(8, 9)
        )
        self.conv1, self.conv2 = nn.Conv1d(3, 8, 1), nn.Conv1d(8, 16, 1)
        self.bn1, self.bn2 = nn.BatchNorm1d(8), nn.BatchNorm1d(16)
        self.head = nn.Sequential(nn.Linear(16, 8), nn.Dropout(0.3), nn.ReLU(), nn.Linear(8, 5))

    def forward(self, points, label):
        turn = self.transform(points).view(-1, 3, 3) + torch.eye(3)
        x = torch.bmm(points.transpose(2, 1), turn).transpose(2, 1)
        x = self.bn2(self.conv2(F.relu(self.bn1(self.conv1(x)))))
        log_probs = F.log_softmax(self.head(torch.max(x, 2)[0]), dim=1)
        skew = torch.norm(torch.bmm(turn, turn.transpose(2, 1)) - torch.eye(3), dim=(1, 2)).mean()
        return F.nll_loss(log_probs, label) + 0.01 * skew


@architecture
def pointnet():
    shapes = {"points": {0: B, 2: T}, "label": {0: B}}
    return Example(PointNet(), lambda b, n: {"points": torch.randn(b, 3, n), "label": torch.randint(5, (b,))}, shapes)


class Video(nn.Module):
    def __init__(self):
        super().__init__()
        self.backbone = nn.Sequential(double_conv(3, 4), nn.AdaptiveAvgPool2d(1), nn.Flatten())
        self.cell = nn.GRUCell(4, 6)
        self.head = nn.Linear(6, 5)

    def forward(self, video, label):
        h = None
        for frame in video:
            h = self.cell(self.backbone(frame), h)
        return F.cross_entropy(self.head(h), label)


@architecture
def video():
    shapes = {"video": {0: T, 1: B}, "label": {0: B}}
    return Example(Video(), lambda b, t: {"video": torch.randn(t, b, 3, 6, 6), "label": torch.randint(5, (b,))}, shapes)


class ConvLSTMCell(nn.Module):
    def __init__(self, cin, hidden):
        super().__init__()
        self.hidden = hidden
        self.gates = nn.Conv2d(cin + hidden, 4 * hidden, 3, padding=1)

    def forward(self, x, state):
        h, c = state or [x.new_zeros(x.shape[0], self.hidden, *x.shape[2:])] * 2
        i, f, g, o = self.gates(torch.cat([x, h], dim=1)).chunk(4, dim=1)
        c = torch.sigmoid(f) * c + torch.sigmoid(i) * torch.tanh(g)
        return torch.sigmoid(o) * torch.tanh(c), c


class ConvLSTM(nn.Module):
    def __init__(self):
        super().__init__()
        self.cells = nn.ModuleList([ConvLSTMCell(3, 4), ConvLSTMCell(4, 2)])

    def forward(self, frames, target):
        for cell in self.cells:
            state, outputs = None, []
            for t in range(frames.size(1)):
                state = cell(frames[:, t], state)
                outputs.append(state[0])
            frames = torch.stack(outputs, dim=1)
        return F.mse_loss(frames, target)


@architecture
def convlstm():
    def inputs(batch, length):
        return {"frames": torch.randn(batch, length, 3, 5, 6), "target": torch.randn(batch, length, 2, 5, 6)}

    return Example(ConvLSTM(), inputs, dict.fromkeys(("frames", "target"), {0: B, 1: T}))
