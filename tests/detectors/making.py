from toyadmos2_builder.detectors.registry import choose


def make_detector(name, seed=0, **options):
    """A detector that is ready for `fit`."""
    return choose(name).configured(options).make(seed)
