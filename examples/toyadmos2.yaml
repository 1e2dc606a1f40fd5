# ToyADMOS2's names need no patterns. This is a small microphone shift: dynamic (1) to condenser (4).
# The counts fit a few series; the shipped spec microphone-shift is the same idea at full size.
spec_version: 1
name: toycar-microphones
mix:
  snr_db: [clean, 6, 0, -6]
  level: corpus
machines:
  ToyCar:
    source:
      select: {model: B, speed: 1, channel: 1}
      noise: N1
      train: 8
      test: {normal: 6, anomaly: 6, damage: [low, high]}
    target:
      extends: source
      select: {channel: 4}
      train: 2
