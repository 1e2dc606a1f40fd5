# A challenge of two machines in two channels, from three folders:
#   toyadmos2 build examples/challenge.yaml --corpus drone --corpus motors=motors --corpus responses=responses --out bench
# drone/ is the corpus of indexed.yaml, motors/ that of folders.yaml, and responses/ has measured rooms and microphones.
# The motor's noise is generated, so a blind export needs a secret seed: add --set seed=N, with 128 random bits or more.
# Nothing here allows passing the audio on. To release it, state each folder's terms under publish.sources.
spec_version: 1
name: rooms-challenge
description: Broken propellers in the rain. A drone is for development, and a motor is evaluated blind.
corpus:
  patterns:
    - {path: "motors/Healthy/{unit}/{speed}.wav", machine: Motor, label: normal}
    - {path: "motors/Propeller/{unit}/{speed}.wav", machine: Motor, label: anomaly, defect: propeller}
audio: {bits: 24}
mix:
  snr_db: [6]
  level: clip                      # in both sets, loudness alone would tell the labels
baseline: {detector: knn}
challenge:
  evaluation: [Motor]
  hide_attributes: [Motor]
machines:
  Drone:                           # the shift is another route
    source:
      select: {route: square}
      clip_seconds: 4
      noise: rain
      train: 60
      test: {normal: 24, anomaly: 24}
      supplemental: {noise: 8}
      scene: &indoors
        machine: [{response: responses/rooms/EmptyApartmentBedroom.wav}]
        noise: [[{response: responses/rooms/Basement.wav}]]
    target:
      extends: source
      select: {route: f8}
      train: 4
  Motor:                           # the shift is a higher speed, and another microphone
    source:
      select: {speed: [1400, 1450, 1550, 1650], channel: 1}
      clip_seconds: 1
      noise: pink
      snr_offset_db: {between: [-3, 3]}
      train: 16
      test: {normal: 20, anomaly: 20, select: {speed: [1450, 1650]}}
      supplemental: {machine: 4}
      scene: *indoors
    target:
      extends: source
      select: {speed: {between: [1750, 2000]}}
      train: 4
      test: {select: {speed: [1750, 1850]}}
      scene:
        microphone: [{response: responses/microphones/IR_AKGD12.wav}]
