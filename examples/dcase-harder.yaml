# A DCASE tree needs no patterns. This is its fan in more noise, with three target clips to train on in place of ten.
spec_version: 1
name: fan-harder
split_by: split  # the published one
mix: {snr_db: [6, 0]}
machines:
  fan:
    source: {select: {domain: source}, noise: pink, train: all, test: {normal: all, anomaly: all}}
    target: {extends: source, select: {domain: target}, train: 3}
