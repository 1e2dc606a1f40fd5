from toyadmos2_builder.detectors import gpus
from toyadmos2_builder.detectors.classic import autoencoder
from toyadmos2_builder.detectors.registry import choose


def make_detector(name, seed=0, **options):
    """A detector that is ready for `fit`."""
    return choose(name).configured(options).make(seed)


def numpy_as_gpu(monkeypatch, name):
    """Have `auto` find a GPU, on which NumPy trains. Gives a list that gets the size of each company that trains."""
    companies = []
    monkeypatch.setattr(gpus, "has_gpu", lambda: True)
    monkeypatch.setattr(gpus, "found", lambda: (gpus.Gpu("cuda:0", name),))
    monkeypatch.setattr(
        autoencoder, "learn_together", lambda own, device: companies.append(len(own)) or [it.learn() for it in own]
    )
    return companies
