spec_version: 1
name: noise-shift
version: 1.0.0
description: Table 3's source, and a target that differs only in the kind of noise.
mix:
  snr_db: [6, 0, -6]  # Clean clips would have no shift.
  level: corpus
accept:
  few-takes: Training takes the long series of ToyADMOS2, which leaves some domains four short ones to test on.
machines:
  ToyCar:
    source:
      select: {model: B, speed: [1, 3], channel: 1}
      noise: N1
      train: 1500
      test: {normal: 100, anomaly: 100, damage: [low, mid, high]}
    target:
      extends: source
      noise: N2
      train: 4
  ToyTrain:
    source:
      select: {model: B, speed: [1, 3], channel: [1, 2, 3, 4]}
      noise: N1
      train: 1500
      test: {normal: 100, anomaly: 100, damage: [low, mid, high]}
    target:
      extends: source
      noise: N2
      train: 4
