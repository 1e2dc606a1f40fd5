from tests.scoring.benches import bench, built, corpus, probes  # noqa: F401
