# A stacked clip uses up a whole take, and the train has few takes, so it is selected at more speeds and in lower counts.
spec_version: 1
name: multichannel
version: 1.0.0
description: Every microphone of a take in one clip, with the machine's model as the shift.
audio:
  channels: stack
mix:
  snr_db: [clean, 6, 0, -6]
  level: corpus
accept:
  few-takes: Training takes the long series of ToyADMOS2, which leaves some domains four short ones to test on.
machines:
  ToyCar:
    source:
      select: {model: B, speed: [1, 3], channel: [1, 2, 3, 4, 5]}
      noise: N1
      train: 1500
      test: {normal: 100, anomaly: 100, damage: [low, mid, high]}
    target:
      extends: source
      select: {model: D}
      train: 4
  ToyTrain:
    source:
      select: {model: B, speed: [1, 2, 3, 5], channel: [1, 2, 3, 4, 5, 6, 7, 8]}
      noise: N1
      train: 900
      test: {normal: 100, anomaly: 100, damage: [low, mid, high]}
    target:
      extends: source
      select: {model: D}
      train: 4
