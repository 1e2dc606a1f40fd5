"""Each layer against an independent statement of it, and the full-size networks against their stated shapes."""

import numpy as np
import pytest
import torch
from scipy import signal, special, stats
from torch import nn

from toyadmos2_builder.detectors.neural import wavenet_xvector
from toyadmos2_builder.detectors.neural.autodial import AutoDial
from toyadmos2_builder.detectors.neural.mdam import MdamModel
from toyadmos2_builder.detectors.neural.mdam_network import MultiDimensionalAttention, magnitudes
from toyadmos2_builder.detectors.neural.nf_cdee import NfCdeeModel, SegmentFlows, spline_density
from toyadmos2_builder.detectors.neural.wavenet import WaveNet
from toyadmos2_builder.detectors.neural.wavenet_xvector import WaveEncoder, WaveNetModel
from toyadmos2_builder.detectors.neural.xvector1d import XVector1dModel

IS_TARGET = torch.tensor([False, True, False, False, True])


def shifted_batch(random):
    return torch.tensor(random.normal(size=(5, 3, 7))) * (1 + IS_TARGET[:, None, None]) + 4 * IS_TARGET[:, None, None]


def test_autodial_at_one_is_a_batch_norm_per_domain(made, random):
    dial, norms = made(AutoDial, 3), {role: nn.BatchNorm1d(3).double() for role in (False, True)}
    nn.init.ones_(dial.share)
    for layer in (dial, *norms.values()):
        layer.weight.data, layer.bias.data = torch.tensor([[1, 2, 3], [4, 5, 6]], dtype=torch.float64)
    for training in (True, True, False):
        x = shifted_batch(random)
        output = dial.train(training)(x, IS_TARGET)
        for role, norm in norms.items():
            torch.testing.assert_close(output[role == IS_TARGET], norm.train(training)(x[role == IS_TARGET]))


def test_autodial_starts_with_the_statistics_of_a_three_to_one_mixture(made, random):
    x = shifted_batch(random)
    output = made(AutoDial, 3)(x, IS_TARGET).detach().numpy()
    for role in (False, True):
        own = (role == IS_TARGET).numpy()
        weights = np.broadcast_to(np.where(own, 0.75 / own.sum(), 0.25 / (~own).sum())[:, None, None], x.shape)
        mean = np.average(x, (0, 2), weights, keepdims=True)
        variance = np.average((x.numpy() - mean) ** 2, (0, 2), weights, keepdims=True)
        np.testing.assert_allclose(output[own], ((x.numpy() - mean) / np.sqrt(variance + 1e-5))[own])


@pytest.mark.parametrize(("share", "bound"), [(1.3, 1), (0.2, 0.5)])
def test_autodials_share_is_brought_back_within_bounds_and_still_learns(made, random, share, bound):
    dial = made(AutoDial, 3)
    nn.init.constant_(dial.share, share)
    dial(shifted_batch(random), IS_TARGET)[0].sum().backward()
    assert dial.share == bound
    assert dial.share.grad != 0


@pytest.mark.parametrize(
    ("layers", "kernel", "stride", "field"), [(4, 1, 1, 16), (14, 1, 1, 16384), (10, 32, 16, 16400)]
)
def test_wavenet_hears_exactly_its_receptive_field_and_no_future(made, random, layers, kernel, stride, field):
    x = torch.tensor(random.normal(size=(1, 1, field + 10 * stride)), requires_grad=True)
    made(WaveNet, layers, 2, 2, kernel, stride)(x)[0, :, -5].sum().backward()
    now = x.shape[2] - 4 * stride
    np.testing.assert_array_equal(np.flatnonzero(x.grad), np.arange(now - field, now))


def test_a_batch_in_parts_gives_the_same_frames_and_gradients(made, random, monkeypatch):
    encoder = made(lambda: WaveEncoder(WaveNet(3, 2, 4, 1, 1), 4, 1, 8))
    x, results = torch.tensor(random.normal(size=(5, 64))), []
    for steps in (1000, 128):
        monkeypatch.setattr(wavenet_xvector, "HELD_STEPS", steps)
        frames = encoder(x, IS_TARGET)
        results.append((frames, torch.autograd.grad(frames[0].sum(), list(encoder.parameters()))))
    torch.testing.assert_close(*results)


def test_the_flows_density_integrates_to_one(random):
    """Two features on a grid that reaches past the splines' bounds, with knots far from the identity."""
    axis = torch.linspace(-7, 7, 701, dtype=torch.float64)
    grid = torch.cartesian_prod(axis, axis)
    density = spline_density(torch.tensor(0.7 * random.normal(size=(2, 23)))).log_prob(grid).exp().numpy()
    assert density.sum() * 0.02**2 == pytest.approx(1, abs=2e-3)
    assert np.abs(density - stats.norm.pdf(grid).prod(1)).sum() * 0.02**2 > 0.3


def test_a_segment_is_conditioned_on_all_other_bins_and_none_of_its_own(made, random):
    flows, x = made(SegmentFlows, 4, 16), torch.tensor(random.normal(size=(1, 128)), requires_grad=True)
    for start in range(0, 128, 32):
        (gradient,) = torch.autograd.grad(flows.knots(x)[0, start : start + 32].sum(), x)
        np.testing.assert_array_equal(np.flatnonzero(gradient == 0), np.arange(start, start + 32))


@torch.no_grad()
def test_flows_with_no_weights_give_the_standard_normals_loss(made, random):
    flows, x = made(SegmentFlows, 4, 16), 3 * random.normal(size=(2, 128))
    for parameter in flows.parameters():
        parameter.zero_()
    np.testing.assert_allclose(flows(torch.tensor(x)), -stats.norm.logpdf(x).sum(1))


@torch.no_grad()
def test_attention_against_its_formula(made, random):
    layer, x = made(MultiDimensionalAttention, 8), random.normal(size=(2, 8, 9, 11))
    down, up, time, frequency = (weight.numpy().squeeze() for weight in layer.parameters())

    def gate(f, axes):
        return special.expit(f(x[1].mean(axes)) + f(x[1].max(axes)))

    by_channel = gate(lambda v: up @ np.where(down @ v > 0, down @ v, np.expm1(down @ v)), (1, 2))
    by_time = gate(lambda v: np.correlate(v, time, "same"), (0, 2))
    by_frequency = gate(lambda v: np.correlate(v, frequency, "same"), (0, 1))
    expected = x[1] + np.einsum("ctf,c,t,f->ctf", x[1], by_channel, by_time, by_frequency)
    np.testing.assert_allclose(layer(torch.tensor(x))[1], expected)


def test_the_spectrogram_is_scipys(random):
    x = random.normal(size=4000).astype(np.float32)
    expected = 512 * np.abs(signal.stft(x, nperseg=1024, boundary=None, padded=False)[2]).T
    np.testing.assert_allclose(magnitudes(torch.tensor(x), slice(13, 513)), expected[:, 13:], atol=1e-3)


@torch.no_grad()
def shapes(model, sizes, *inputs):
    """The shape of each layer's output for one clip, by the layer's name."""
    model.start(sizes)
    found = {}
    for name, layer in model.network.named_modules():
        layer.register_forward_hook(lambda _, __, out, name=name: found.update({name: tuple(out[0].shape)}))
    model.network(*inputs)
    return found


def test_full_size_mdam():
    model = MdamModel(low_hz=0, device="cpu")
    found = shapes(model, {"classes": 3, "window": 160_000, "rate": 16000}, torch.zeros(1, 160_000))
    assert [found[f"spectrum.convolutions.{n}"] for n in (1, 4, 7)] == [(128, 1250), (128, 40), (128, 10)]
    assert found["spectrum.dense.0"] == (1280,)
    assert found["spectrogram.standardise"] == (311, 513)
    assert (found["spectrogram.stem.0"], found["spectrogram.stem"]) == ((16, 156, 257), (16, 77, 128))
    stages = [(16, 77, 128), (16, 77, 128), (32, 39, 64), (64, 20, 32), (128, 10, 16)]
    assert [found[f"spectrogram.stages.{n}"] for n in range(5)] == stages
    assert (found["spectrogram.head.0"], found[""]) == ((2048,), (256,))
    assert model.network.loss.cosines.weight.shape == (3 * 16, 256)
    assert all(
        layer.bias is None for layer in model.network.modules() if type(layer) in (nn.Linear, nn.Conv1d, nn.Conv2d)
    )


@pytest.mark.parametrize(("rate", "first"), [(16000, 13), (48000, 5)])
def test_mdams_band_starts_at_200_hz(rate, first):
    with torch.device("meta"):
        network = MdamModel().build({"classes": 2, "window": rate, "rate": rate})
    assert network.spectrogram.bins == slice(first, 513)


def test_full_size_xvectors():
    found = shapes(XVector1dModel(device="cpu"), {"classes": 2}, torch.zeros(1, 64, 128), None)
    assert [found[name] for name in ("encoder", "frames.3", "frames", "")] == [(128, 64), (128, 64), (384, 64), (128,)]
    found = shapes(WaveNetModel(device="cpu"), {"classes": 2}, torch.zeros(1, 2560), None)
    assert [found[name] for name in ("encoder.wavenet.front", "encoder.wavenet")] == [(32, 2560), (64, 2560)]
    assert (found["encoder"], found["frames"]) == ((64, 10), (384, 10))
    assert "encoder.wavenet.layers.13" in found and "encoder.wavenet.layers.14" not in found


def test_full_size_flows():
    found = shapes(NfCdeeModel(device="cpu"), {"crop": 192}, torch.zeros(1, 128))
    assert [found[f"conditioners.{n}"] for n in range(4)] == [(32, 16 + 16 + 15)] * 4
    assert found["conditioners.0.0"] == found["conditioners.0.2"] == (128,)
