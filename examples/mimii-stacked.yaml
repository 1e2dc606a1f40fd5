# MIMII: fan/id_00/normal/00000000.wav and so on, with eight channels a file and noise already mixed in.
# All eight are stacked in each clip. Training hears one fan, and the test is on another.
spec_version: 1
name: mimii-fan-stacked
corpus:
  patterns:
    - path: "{machine}/id_{unit}/{label}/*.wav"  # abnormal is read as anomaly
audio:
  clip_seconds: 2
  channels: stack
machines:
  fan:
    source:
      select: {unit: "00"}
      train: all
      test: 0
    target:
      extends: source
      select: {unit: "02"}
      train: 0
      test: {normal: all, anomaly: all}
