# Plain folders with no index: Healthy/M1/1400.wav, Propeller/M1/1400.wav and so on. The file name is the speed.
# Each file is one take, so a speed is either in training or in test. The speeds to test are chosen to have both labels.
spec_version: 1
name: motor-speeds
description: A damaged propeller on a brushless motor, with speed as the shift.
corpus:
  patterns:
    - {path: "Healthy/{unit}/{speed}.wav", machine: Motor, label: normal}
    - {path: "Propeller/{unit}/{speed}.wav", machine: Motor, label: anomaly, defect: propeller}
audio:
  clip_seconds: 1
machines:
  Motor:
    source:
      select: {speed: [1400, 1450, 1550, 1650], channel: 1}
      train: 20
      test: {normal: 20, anomaly: 20, select: {speed: [1450, 1650]}}
    target:
      extends: source
      select: {speed: [1750, 1850, 1950, 2000]}
      train: 4
      test: {select: {speed: [1750, 1850]}}
