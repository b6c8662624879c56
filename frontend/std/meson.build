standard_library_files = files(
  'basics.gdl',
  'c_math.gdl',
  'derivatives.gdl',
  'elementwise.gdl',
  'layers.gdl',
  'linear_algebra.gdl',
  'networks.gdl',
  'norms.gdl',
  'optimizers.gdl',
  'reductions.gdl',
  'shapes.gdl',
  'windows.gdl',
)
