# Shifts that were never recorded: the same flights in a real room, and through a real microphone.
# The responses lie in a folder of their own, so build with --corpus DRONE --corpus responses=FOLDER.
spec_version: 1
name: drone-rooms
description: Broken propellers, trained as recorded and tested in a basement and through a ribbon microphone.
audio:
  clip_seconds: 5
mix:
  snr_db: [clean, 0]
  level: clip
machines:
  Drone:
    source:
      select: {route: square}
      noise: rain
      train: 96
      test: {normal: 36, anomaly: 36, damage: [low, mid, high]}
    room:
      extends: source
      train: 4
      scene:
        # The file is stereo, so this domain has two channels. Detectors hear the first.
        machine: [{response: responses/rooms/Basement.wav}]
    microphone:
      extends: source
      train: 4
      scene:
        microphone: [{response: responses/microphones/Coles_4038.wav}]
