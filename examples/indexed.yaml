# A corpus with an index. recordings.csv has path, machine, label, damage, route and noise, for 30 s drone flights
# and 5 s noise clips. The route is the shift.
spec_version: 1
name: drone-routes
description: Broken propellers in the rain, trained on one route and tested on two.
audio:
  clip_seconds: 5
mix:
  snr_db: [clean, 6, 0, -6]
machines:
  Drone:
    source:
      select: {route: square}
      noise: rain
      train: 108
      test: {normal: 36, anomaly: 36, damage: [low, mid, high]}
    target:
      extends: source
      select: {route: f8}
      train: 4
