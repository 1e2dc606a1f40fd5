spec_version: 1
name: demo
description: A small copy of the ToyADMOS2 paper's benchmark (its Table 3), on the simulated recordings of `toyadmos2 demo`.
mix:
  snr_db: [clean, 0, -6]
  level: corpus
split_by: take
accept:
  shared-series: It follows the paper, which splits by take.
  few-takes: The small corpus has only four normal series in a domain.
machines:
  ToyCar: &domains
    source:
      select: {model: B, speed: [1, 3], channel: 1}
      noise: N1
      train: 88
      test: {normal: 24, anomaly: 24, damage: [low, mid, high]}
    target1:                # model and parts
      extends: source
      select: {model: D}
      train: 4
    target2:                # speed
      extends: source
      select: {speed: [2, 5]}
      train: 4
    target3:                # microphone and noise; 5 is a condenser for both machines
      extends: source
      select: {channel: 5}
      noise: N2
      train: 4
    target4:                # all of these
      extends: target3
      select: {model: D, speed: [2, 5]}
      train: 4
  ToyTrain: *domains
