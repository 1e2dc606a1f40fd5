- id: toyadmos2-validate
  name: toyadmos2 validate
  description: Check benchmark specs and manifests for faults, leaks and shortcuts. It needs no audio.
  entry: toyadmos2 validate
  language: python
  files: '(^|/)([^/]*manifest[^/]*\.parquet|([^/]*\.)?spec\.(ya?ml|json)|task_specs/[^/]+\.(ya?ml|json))$'
  require_serial: true
