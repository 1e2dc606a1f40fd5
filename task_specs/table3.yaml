# Table 3 of Harada et al., "ToyADMOS2", DCASE Workshop 2021.
# Dynamic microphones are channel 1 of the car and 1-4 of the train; condenser ones are 4 and 5-8.
spec_version: 1
name: table3
version: 1.0.0
description: The ToyADMOS2 paper's benchmark, with no take or noise in both training and test.
mix:
  snr_db: [clean, 6, 0, -6]
  level: corpus
split_by: take
accept:
  shared-series: The paper splits by take, so test normals share their sittings with training. table3-strict does not.
baseline: {detector: ae, epochs: 100, init: zero}
machines:
  ToyCar:
    source:
      select: {model: B, speed: [1, 3], channel: 1}
      noise: N1
      train: 1500
      test: {normal: 100, anomaly: 100, damage: [low, mid, high]}
    target1:  # model and parts
      extends: source
      select: {model: D}
      train: 4
    target2:  # speed
      extends: source
      select: {speed: [2, 5]}
      train: 4
    target3:  # microphone and noise
      extends: source
      select: {channel: 4}
      noise: N2
      train: 4
    target4:  # all of them
      extends: target3
      select: {model: D, speed: [2, 5]}
      train: 4
  ToyTrain:
    source:
      select: {model: B, speed: [1, 3], channel: [1, 2, 3, 4]}
      noise: N1
      train: 1500
      test: {normal: 100, anomaly: 100, damage: [low, mid, high]}
    target1:  # model and parts
      extends: source
      select: {model: D}
      train: 4
    target2:  # speed
      extends: source
      select: {speed: [2, 5]}
      train: 4
    target3:  # microphone and noise
      extends: source
      select: {channel: [5, 6, 7, 8]}
      noise: N2
      train: 4
    target4:  # all of them
      extends: target3
      select: {model: D, speed: [2, 5]}
      train: 4
