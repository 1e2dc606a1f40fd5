"""A figure over draws and training seeds: its mean, the interval of that, and where its spread comes from."""

import math
from typing import NamedTuple

import numpy as np

#: Figures that differ by less than this are the same but for rounding.
_ROUNDING = 1e-9


class Spread(NamedTuple):
    """`draw_sd` needs two draws and `seed_sd` two seeds. With one seed, `draw_sd` holds both."""

    value: float
    #: Of 95%. None with one draw, and where no draw differs from another.
    interval: tuple[float, float] | None
    draw_sd: float | None
    seed_sd: float | None

    @property
    def draw_share(self) -> float | None:
        """The share of one run's variance that is due to the draw. The rest is due to the training seed."""
        if self.draw_sd is None or self.seed_sd is None or not (self.draw_sd or self.seed_sd):
            return None
        return self.draw_sd**2 / (self.draw_sd**2 + self.seed_sd**2)


def spread_of(figures: np.ndarray) -> Spread:
    """Summarise figures with a row for each draw and a column for each seed, by Student's t.

    Every draw is trained with the same seeds, so a lucky seed is lucky in all of them, and no number of draws averages
    it out. The analysis of variance therefore has both as crossed random factors.
    """
    from scipy.special import stdtrit

    (draws, seeds), mean = figures.shape, float(figures.mean())
    seed_sd = _sd(figures.var(axis=1, ddof=1).mean()) if seeds > 1 else None
    if draws < 2:
        return Spread(mean, None, None, seed_sd)
    by_draw, by_seed = figures.mean(axis=1), figures.mean(axis=0)
    of_draws = float(by_draw.var(ddof=1))
    residual = of_seeds = 0.0
    if seeds > 1:
        residual = float(np.square(figures - by_draw[:, None] - by_seed + mean).sum()) / (draws - 1) / (seeds - 1)
        of_seeds = max(0.0, float(by_seed.var(ddof=1)) - residual / draws)
    draw_sd, parts = _sd(of_draws - residual / seeds), (of_draws / draws, of_seeds / seeds)
    if not _sd(sum(parts)):
        return Spread(mean, None, draw_sd, seed_sd)
    # Each part has its own t, after Banerjee. Satterthwaite's single one is too small for two or three seeds.
    margin = math.sqrt(
        sum(part * stdtrit(count - 1, 0.975) ** 2 for part, count in zip(parts, (draws, seeds), strict=True) if part)
    )
    return Spread(mean, (mean - margin, mean + margin), draw_sd, seed_sd)


def area_spread(figures: np.ndarray) -> Spread:
    """As `spread_of`, for AUCs or pAUCs. Near 1 their rare values are low, so the interval reaches further down."""
    from scipy.special import expit, logit

    spread = spread_of(figures)
    if spread.interval is None:
        return spread
    mean, (low, high) = spread.value, spread.interval
    reach = (high - mean) / (mean * (1 - mean))
    inner_low, inner_high = expit(logit(mean) + np.array([-reach, reach])).tolist()
    return spread._replace(interval=(max(0.0, min(low, inner_low)), min(1.0, max(high, inner_high))))


def _sd(variance: float) -> float:
    return math.sqrt(variance) if variance > _ROUNDING**2 else 0.0
