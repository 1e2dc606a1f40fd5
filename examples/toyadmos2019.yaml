# ToyADMOS (2019): ToyCar/case1/NormalSound_IND/1100010001_ToyCar_case1_normal_IND_ch1_0001.wav and so on.
# The first number differs between microphones, so `take` says which files were recorded together.
# The long recordings in NormalSound_CNT match no pattern, and are left out.
spec_version: 1
name: toyadmos2019-cases
corpus:
  patterns:
    - path: "{machine}/case{case}/NormalSound_IND/*_ch{channel}_{number}.wav"
      label: normal
      take: "case{case}-normal-{number}"
    - path: "{machine}/case{case}/AnomalousSound_IND/*_case{case}_{defect}_IND_ch{channel}_{number}.wav"
      label: anomaly
      take: "case{case}-{defect}-{number}"
    - path: "{machine}/EnvironmentalNoise_CNT/*_case{case}_*ch{channel}_{number}.wav"
      label: noise
      noise: factory
      take: "case{case}-noise-{number}"
mix:
  snr_db: [clean, 0]
machines:
  ToyCar:
    source:
      select: {case: 1, channel: 1}
      noise: factory
      train: all
      test: {normal: 20, anomaly: 20}
    target:
      extends: source
      select: {case: 2}
      train: 4
