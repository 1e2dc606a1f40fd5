spec_version: 1
name: mono
version: 1.0.0
seed: 0
corpus:
  patterns: []
audio: {sample_rate: 16000, clip_seconds: null, channels: separate, bits: 16, resampler: soxr}
mix:
  snr_db: [clean, 6]
  level: source
  gain: fixed
split_by: series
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
        normal: 9
        anomaly: 9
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
        normal: 9
        anomaly: 9
        damage: [high]
