spec_version: 1
name: scenes
version: 1.0.0
seed: 0
corpus:
  patterns: []
audio: {sample_rate: 16000, clip_seconds: 0.12, channels: separate, bits: 24, resampler: soxr}
mix:
  snr_db: [clean, 6]
  level: clip
  gain: fixed
split_by: series
baseline: {detector: knn}
accept: {}
challenge:
  evaluation: [Pump]
publish: {}
machines:
  Pump:
    source:
      role: source
      section: '00'
      select:
        speed:
          between: [0, 1]
      noise: [hiss]
      snr_offset_db:
        between: [-2, 2]
      supplemental: {noise: 1, machine: 1}
      scene:
        machine:
        - speed:
            between: [0.95, 1.05]
        - {response: responses/a.flac}
        noise:
        - - {lowpass_hz: 6000}
        - - {response: responses/b.flac}
          - {gain_db: -3}
        microphone:
        - {highpass_hz: 100}
      train: 2
      test:
        normal: 9
        anomaly: 9
        damage: [high]
    target:
      role: target
      section: '00'
      select:
        speed: ['2']
      noise: [pink]
      snr_offset_db:
        between: [-2, 2]
      scene:
        microphone:
        - {highpass_hz: 100}
        room:
          size_m: [3, 2.6, 2.3]
          rt60_s: 0.1
          machine_at: [1.4, 1.2, 0.9]
          noise_at:
          - [0.4, 0.5, 1.5]
          microphones_at:
          - [2.2, 1.9, 1.3]
          - [0.9, 2, 1.7]
      train: 2
      test:
        normal: 9
        anomaly: 9
        damage: [high]
