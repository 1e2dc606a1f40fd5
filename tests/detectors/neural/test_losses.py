"""Each loss against its formula, written out in NumPy."""

import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist

from toyadmos2_builder.detectors.neural.losses import AdditiveMarginSoftmax, SubClusterAdaCos
from toyadmos2_builder.detectors.neural.mdam import mixup


def cosines(embeddings, loss):
    return 1 - cdist(embeddings, loss.cosines.weight.detach().numpy(), "cosine")


def adacos_formula(c, labels, scale):
    mass = np.exp(scale * c)
    return np.mean([-(y * np.log(m.sum(1) / m.sum())).sum() for m, y in zip(mass, labels, strict=True)])


def test_additive_margin_softmax(made, random):
    loss, x, labels = made(AdditiveMarginSoftmax, 6, 4, 30, 0.2), random.normal(size=(9, 6)), random.integers(4, size=9)
    terms = []
    for c, label in zip(cosines(x, loss), labels, strict=True):
        own = np.exp(30 * (c[label] - 0.2))
        terms.append(-np.log(own / (own + np.exp(30 * np.delete(c, label)).sum())))
    assert loss(torch.tensor(x), torch.tensor(labels)).item() == pytest.approx(np.mean(terms))


@torch.no_grad()
def test_surprise_has_no_margin(made, random):
    loss, x = made(AdditiveMarginSoftmax, 6, 4, 30, 0.2), random.normal(size=(1, 6))
    mass = np.exp(30 * cosines(x, loss)[0])
    assert [loss.surprise(torch.tensor(x[0]), n) for n in range(4)] == pytest.approx(-np.log(mass / mass.sum()))


@torch.no_grad()
def test_surprise_keeps_the_order_of_clips_that_the_classifier_is_sure_of(made):
    loss = made(AdditiveMarginSoftmax, 2, 2, 30, 0.2).float()
    loss.cosines.weight.copy_(torch.tensor([[1, 0], [-1, 0]]))
    assert 0 < loss.surprise(torch.tensor([1, 0.1]), 0) < loss.surprise(torch.tensor([1, 0.2]), 0) < 1e-20


def test_sub_cluster_adacos_with_soft_labels(made, random):
    loss = made(SubClusterAdaCos, 8, 3, 16, train_centres=False, adaptive_scale=False)
    x, labels = random.normal(size=(7, 8)), random.dirichlet([1, 1, 1], 7)
    expected = adacos_formula(cosines(x, loss).reshape(7, 3, 16), labels, np.sqrt(2) * np.log(47))
    assert loss(torch.tensor(x), torch.tensor(labels)).item() == pytest.approx(expected)


@pytest.mark.parametrize("sub_clusters", [1, 16])
def test_the_adaptive_scale_follows_its_rule_in_training_only(made, random, sub_clusters):
    loss = made(SubClusterAdaCos, 8, 3, sub_clusters, train_centres=False, adaptive_scale=True)
    classes = random.integers(3, size=6)
    labels = np.eye(3)[classes]
    x = loss.cosines.weight.numpy()[classes * sub_clusters] + 0.1 * random.normal(size=(6, 8))
    c = cosines(x, loss).reshape(6, 3, sub_clusters)
    angle = np.median((np.arccos(c).sum(2) * labels).sum(1))
    assert (angle < np.pi / 4) == (sub_clusters == 1)
    mass = np.exp(np.sqrt(2) * np.log(3 * sub_clusters - 1) * c).sum((1, 2)).mean()
    scale = np.log(mass) / np.cos(min(np.pi / 4, angle))
    assert loss(torch.tensor(x), torch.tensor(labels)).item() == pytest.approx(adacos_formula(c, labels, scale))
    loss.eval()(torch.tensor(x), torch.tensor(labels))
    assert loss.scale.item() == pytest.approx(scale)


@pytest.mark.parametrize("train_centres", [False, True])
def test_centres_learn_only_if_asked(made, train_centres):
    loss = made(SubClusterAdaCos, 8, 2, 1, train_centres=train_centres, adaptive_scale=False)
    x = torch.ones(1, 8, dtype=torch.float64, requires_grad=True)
    loss(x, torch.tensor([[1.0, 0.0]])).backward()
    assert (loss.cosines.weight.grad is not None) == train_centres
    assert x.grad.any()


def test_mixup_pairs_a_batch_with_its_reverse():
    mixed = mixup(torch.eye(3), torch.tensor([[0.25], [0.5], [1.0]]))
    assert mixed.tolist() == [[0.25, 0, 0.75], [0, 1, 0], [0, 0, 1]]
