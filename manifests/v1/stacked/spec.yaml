spec_version: 1
name: stacked
version: 1.0.0
seed: 0
corpus:
  patterns: []
audio: {sample_rate: 16000, clip_seconds: 0.14, channels: stack, resampler: soxr}
mix:
  snr_db: [0]
  level: clip
  gain: balanced
split_by: take
baseline: {detector: knn}
accept: {}
publish: {}
machines:
  Pump:
    source:
      role: source
      section: '00'
      select:
        speed: ['1']
      noise: [hiss]
      snr_offset_db: 0
      train: 3
      test:
        normal: 5
        anomaly: 5
        damage: [high]
    target:
      role: target
      section: '00'
      select:
        speed: ['2']
      noise: [hiss]
      snr_offset_db: -3
      train: 2
      test:
        normal: 5
        anomaly: 5
        damage: [high]
