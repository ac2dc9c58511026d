"""Random draws that depend only on an episode's seed and step, not on the batch composition."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any
from unittest import mock

import numpy as np
import torch
from torch import Tensor

_randn, _rand, _multinomial = torch.randn, torch.rand, torch.multinomial


def get_step_seed(seed: int, step: int) -> int:
    return int(np.random.SeedSequence([seed, step]).generate_state(1)[0])


class RowNoise:
    """Replaces torch's samplers. Each calls the original first, to validate and resolve its arguments."""

    def __init__(self, seeds: Sequence[int]) -> None:
        self.generators = [torch.Generator().manual_seed(seed) for seed in seeds]

    def _split_rows(self, batch: Tensor, options: dict[str, Any]) -> list[tuple[Tensor, torch.Generator]]:
        """Empty for a draw with an explicit generator, or no batch axis."""
        count = len(self.generators)
        if options.get("generator") or batch.ndim == 0 or len(batch) == 0 or len(batch) % count:
            return []
        return list(zip(batch.chunk(count), self.generators, strict=True))

    def fill(self, original: Callable, source: Callable, /, *args: Any, **options: Any) -> Tensor:
        samples = original(*args, **options)
        for row, generator in self._split_rows(samples.detach(), options):
            row.copy_(source(row.shape, dtype=row.dtype, generator=generator))
        return samples

    def normal(self, original: Callable, mean: Any, std: Any = 1.0, *args: Any, **options: Any) -> Tensor:
        # Sample with mean 0 and std 1, broadcast to the shapes of `mean` and `std`.
        return self.fill(original, _randn, mean * 0.0, std * 0.0 + 1.0, *args, **options) * std + mean

    def multinomial(self, input: Tensor, *args: Any, **options: Any) -> Tensor:
        rows = self._split_rows(input, options) if input.ndim == 2 else []
        if not rows:
            return _multinomial(input, *args, **options)
        samples = [_multinomial(row.cpu(), *args, **options | {"generator": item}) for row, item in rows]
        return torch.cat(samples).to(input.device)


@contextmanager
def use_row_noise(seeds: Sequence[int]) -> Iterator[None]:
    """Row i of a draw becomes what a batch of one gets on a CPU after `torch.manual_seed(seeds[i])`.

    Few policies take a generator, so torch's functions are replaced. Any other draw is seeded by row 0.
    """
    noise = RowNoise(seeds)
    sources = {"randn": _randn, "randn_like": _randn, "rand": _rand, "rand_like": _rand}
    fills: dict[str, Any] = {
        name: partial(noise.fill, getattr(torch, name), source) for name, source in sources.items()
    }
    normal = partial(noise.normal, torch.normal)
    torch.manual_seed(seeds[0])
    with mock.patch.multiple(torch, normal=normal, multinomial=noise.multinomial, **fills):
        yield
