# ToyADMOS2's car in the manner of DCASE 2026 Task 2: a near and a far microphone, and noise from four corners.
# This is NOT the official set. That was made with measured responses, and this room is simulated.
# It needs the extra "room".
spec_version: 1
name: near-far
version: 1.0.0
description: ToyADMOS2's car in a simulated room, on a near and a far microphone. It is not DCASE 2026's ToyCarEmu.
audio: {bits: 24}
mix:
  snr_db: [6, 0, -6]  # These hold at the near microphone, which is the first channel.
  level: corpus
machines:
  ToyCar:
    source:
      select: {model: B, speed: [1, 3], channel: 1}
      noise: N1
      train: 990
      test: {normal: 50, anomaly: 50}
      supplemental: {noise: 100}
      scene:
        room:
          size_m: [4, 5.1, 2.7]
          rt60_s: 0.4
          machine_at: [2, 2.5, 0.1]
          noise_at: [[0.3, 0.3, 1.5], [3.7, 0.4, 1.5], [0.4, 4.8, 1.5], [3.6, 4.7, 1.5]]
          microphones_at: [[2, 2.4, 0.05], [2, 1.8, 0.77]]
    target:
      extends: source
      select: {speed: [2, 5]}
      train: 10
