# The rooms are simulated, which needs the extra "room".
spec_version: 1
name: room-shift
version: 1.0.0
description: Table 3's source in a small, dry room, and a target that differs only in its larger and livelier room.
mix:
  snr_db: [clean, 6, 0, -6]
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
      scene: &booth
        room:
          size_m: [3, 4, 2.5]
          rt60_s: 0.2
          machine_at: [1.4, 2.1, 0.8]
          noise_at: [[0.4, 0.5, 1.5]]
          microphones_at: [[1.9, 2.9, 1.1]]
    target:
      extends: source
      train: 4
      scene: &workshop
        room: {size_m: [6, 8, 4], rt60_s: 0.8}
  ToyTrain:
    source:
      select: {model: B, speed: [1, 3], channel: [1, 2, 3, 4]}
      noise: N1
      train: 1500
      test: {normal: 100, anomaly: 100, damage: [low, mid, high]}
      scene: *booth
    target:
      extends: source
      train: 4
      scene: *workshop
