"""Classification losses on the directions of embeddings."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional


class Cosines(nn.Linear):
    """The cosine between each embedding and each of a number of centres."""

    def __init__(self, features: int, centres: int) -> None:
        super().__init__(features, centres, bias=False)

    def forward(self, embeddings: Tensor) -> Tensor:
        return functional.normalize(embeddings) @ functional.normalize(self.weight).T


class AdditiveMarginSoftmax(nn.Module):
    """Cross-entropy of scaled cosines, in which the true class must win by a margin (Wang et al. 2018)."""

    def __init__(self, features: int, classes: int, scale: float, margin: float) -> None:
        super().__init__()
        self.cosines = Cosines(features, classes)
        self.scale, self.margin = scale, margin

    def forward(self, embeddings: Tensor, labels: Tensor) -> Tensor:
        cosines = self.cosines(embeddings)
        own = functional.one_hot(labels, cosines.shape[1])
        return functional.cross_entropy(self.scale * (cosines - self.margin * own), labels)

    def surprise(self, embedding: Tensor, label: int) -> float:
        """-ln p(label) of one embedding, without the margin.

        A trained classifier's p rounds to 1, which would tie most clips at 0. The odds against the label do not.
        """
        logits = self.scale * self.cosines(embedding[None])[0].cpu().double()
        others = torch.cat([logits[:label], logits[label + 1 :]])
        return math.log1p(math.exp(others.logsumexp(0) - logits[label]))


class SubClusterAdaCos(nn.Module):
    """Cross-entropy with soft labels, where a class's probability is summed over its centres (Wilkinghoff 2021).

    Args:
        train_centres: whether the centres learn, or stay where they were drawn.
        adaptive_scale: whether each training batch sets the scale anew. It can run away once cosines pass 0.71.
    """

    scale: Tensor

    def __init__(
        self, features: int, classes: int, sub_clusters: int, *, train_centres: bool, adaptive_scale: bool
    ) -> None:
        super().__init__()
        self.cosines = Cosines(features, classes * sub_clusters).requires_grad_(train_centres)
        self.classes, self.adaptive_scale = classes, adaptive_scale
        self.register_buffer("scale", torch.empty(()))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        # Two centres in all would give ln 1 = 0, and with it no gradient.
        self.scale.fill_(math.sqrt(2) * math.log(max(2, self.cosines.out_features - 1)))

    def forward(self, embeddings: Tensor, labels: Tensor) -> Tensor:
        """`labels` is (batch, classes), and each row sums to 1."""
        if self.adaptive_scale and self.training:
            self.scale = self._next_scale(self._by_class(embeddings).detach(), labels)
        return functional.cross_entropy(self.logits(embeddings), labels)

    def logits(self, embeddings: Tensor) -> Tensor:
        return (self.scale * self._by_class(embeddings)).logsumexp(2)

    def _by_class(self, embeddings: Tensor) -> Tensor:
        return self.cosines(embeddings).unflatten(1, (self.classes, -1))

    def _next_scale(self, cosines: Tensor, labels: Tensor) -> Tensor:
        log_mass = (self.scale * cosines).logsumexp((0, 1, 2)) - math.log(len(cosines))
        angles = (cosines.clamp(-1, 1).acos().sum(2) * labels).sum(1)
        return log_mass / angles.quantile(0.5).clamp(max=math.pi / 4).cos()
