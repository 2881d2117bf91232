"""A small language model, and its data."""

import torch
from torch import nn
from torch.utils.data import TensorDataset

VOCABULARY, WIDTH, LENGTH = 512, 128, 64


class LanguageModel(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.tokens = nn.Embedding(VOCABULARY, WIDTH)
        self.positions = nn.Parameter(torch.zeros(LENGTH, WIDTH))
        layer = nn.TransformerEncoderLayer(WIDTH, 2, 4 * WIDTH, activation="gelu", batch_first=True)
        self.encoder = nn.TransformerEncoder(layer, 2)
        self.head = nn.Linear(WIDTH, VOCABULARY)
        self.register_buffer("mask", nn.Transformer.generate_square_subsequent_mask(LENGTH))

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        return self.head(self.encoder(self.tokens(tokens) + self.positions, self.mask, is_causal=True))


def sentences(count: int) -> TensorDataset:
    """Each with its next tokens."""
    text = torch.randint(VOCABULARY, (count, LENGTH + 1))
    return TensorDataset(text[:, :-1], text[:, 1:])


def loss_of(model: nn.Module, tokens: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    with torch.autocast("cuda", torch.bfloat16):
        return nn.functional.cross_entropy(model(tokens).flatten(0, 1), targets.flatten())
