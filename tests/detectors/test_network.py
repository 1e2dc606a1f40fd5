import numpy as np
import pytest
import torch

from toyadmos2_builder.detectors.classic.network import Network, Trainer

WIDTHS = (20, 16, 16, 4, 16, 20)


def twin(network):
    """The DCASE model in PyTorch, in double precision and with the biases that ours leaves out."""
    layers = []
    for ours in network.parameters.hidden:
        linear = torch.nn.Linear(*ours.weights.shape[::-1])
        norm = torch.nn.BatchNorm1d(len(ours.scale), eps=1e-3, momentum=0.01)
        linear.weight.data, linear.bias.data = torch.tensor(ours.weights), torch.zeros(len(ours.scale))
        norm.weight.data, norm.bias.data = torch.tensor(ours.scale), torch.tensor(ours.shift)
        layers += [linear, norm, torch.nn.ReLU()]
    last = torch.nn.Linear(*network.widths[-2:])
    output = torch.tensor(network.parameters.output)
    last.weight.data, last.bias.data = output[:, :-1].clone(), output[:, -1].clone()
    return torch.nn.Sequential(*layers, last).double()


def flat(model, part):
    pieces = []
    for linear, norm in zip(model[:-1:3], model[1::3], strict=True):
        pieces += [part(linear.weight), part(norm.weight), part(norm.bias)]
    pieces.append(torch.column_stack([part(model[-1].weight), part(model[-1].bias)]))
    return torch.cat([piece.ravel() for piece in pieces]).numpy()


def backward(model, batch):
    batch = torch.tensor(batch).double()
    model.zero_grad()
    torch.nn.functional.mse_loss(model(batch), batch).backward()


@pytest.fixture
def random():
    return np.random.default_rng(1)


def test_gradients_agree_with_autograd(random):
    network = Network(WIDTHS, random)
    network.parameters.flat += random.normal(0, 0.7, network.parameters.flat.shape).astype(np.float32)
    assert min(layer.scale.min() for layer in network.parameters.hidden) < 0
    model, trainer = twin(network), Trainer(network, 0.001)
    batch = random.normal(-3, 2, (33, 20)).astype(np.float32)
    trainer.differentiate(batch)
    backward(model, batch)
    np.testing.assert_allclose(trainer.gradients.flat, flat(model, lambda p: p.grad), rtol=1e-3, atol=1e-5)
    assert max(linear.bias.grad.abs().max() for linear in model[:-1:3]) < 1e-12


def test_adam_steps_and_inference_agree_with_pytorch(random):
    network = Network(WIDTHS, random)
    start, model, trainer = network.parameters.flat.copy(), twin(network), Trainer(network, 0.001)
    optimiser = torch.optim.Adam(model.parameters(), lr=0.001)
    for step, size in enumerate([400, 400, 300] * 4, 1):
        batch = random.normal(-3, 2, (size, 20)).astype(np.float32)
        trainer.step(batch)
        backward(model, batch)
        # Keras adds its epsilon before the bias correction, and PyTorch after.
        optimiser.param_groups[0]["eps"] = 1e-7 / np.sqrt(1 - 0.999**step)
        optimiser.step()
    assert np.abs(network.parameters.flat - start).max() > 0.01
    np.testing.assert_allclose(network.parameters.flat, flat(model, lambda p: p.data), atol=1e-5)
    expected = model.eval()(torch.tensor(batch).double()).detach()
    np.testing.assert_allclose(network.reconstruct(batch), expected, atol=5e-3)


def test_measured_statistics_make_inference_equal_to_one_training_batch(random):
    network, batch = Network(WIDTHS, random), random.normal(-30, 8, (50, 20)).astype(np.float32)
    network.reconstruct(batch, measure=True)
    expected = twin(network)(torch.tensor(batch).double()).detach()
    np.testing.assert_allclose(network.reconstruct(batch[:7]), expected[:7], atol=1e-4)


def test_a_dead_unit_never_leaves_denormal_moments(random):
    network = Network((6, 4, 6), random)
    trainer, batch = Trainer(network, 0.001), random.normal(size=(8, 6)).astype(np.float32)
    trainer.step(batch)
    network.parameters.hidden[0].shift[0] = -1000
    for _ in range(1000):
        trainer.step(batch)
        sizes = np.abs(trainer._moments)
        assert not ((sizes > 0) & (sizes < np.finfo(np.float32).tiny)).any()
