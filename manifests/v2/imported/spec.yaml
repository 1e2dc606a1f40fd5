spec_version: 1
name: tree
version: 1.0.0
seed: 0
tree: dcase2022
corpus:
  patterns: []
audio: {sample_rate: 16000, clip_seconds: null, channels: separate, bits: 16, resampler: soxr}
mix:
  snr_db: [clean]
  level: source
  gain: fixed
split_by: take
baseline: {detector: ae, epochs: 100}
accept: {}
publish: {}
