"""All that a training depends on between two epochs, as arrays."""

import json
from collections import defaultdict
from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import Optimizer


def weights_of(network: nn.Module) -> dict[str, np.ndarray]:
    return {f"network.{name}": value.cpu().numpy() for name, value in network.state_dict().items()}


def load_weights(network: nn.Module, arrays: Mapping[str, np.ndarray]) -> None:
    network.load_state_dict({name: torch.tensor(arrays[f"network.{name}"]) for name in network.state_dict()})


def snapshot(
    network: nn.Module, optimiser: Optimizer, random: np.random.Generator, epochs: int
) -> dict[str, np.ndarray]:
    """The state after that many epochs."""
    moments = {
        f"optimiser.{number}.{name}": value.cpu().numpy()
        for number, own in optimiser.state_dict()["state"].items()
        for name, value in own.items()
    }
    place = {"random": np.array(json.dumps(random.bit_generator.state)), "epochs": np.array(epochs)}
    return weights_of(network) | moments | place


def resume(
    network: nn.Module, optimiser: Optimizer, random: np.random.Generator, saved: Mapping[str, np.ndarray]
) -> int:
    """Put the three back as a `snapshot` has them, and give the number of epochs that are done."""
    load_weights(network, saved)
    moments: dict[int, dict[str, Tensor]] = defaultdict(dict)
    for key, value in saved.items():
        if key.startswith("optimiser."):
            _, number, name = key.split(".")
            moments[int(number)][name] = torch.tensor(value)
    optimiser.load_state_dict({**optimiser.state_dict(), "state": dict(moments)})
    random.bit_generator.state = json.loads(str(saved["random"]))
    return int(saved["epochs"])
