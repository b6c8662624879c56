# Each sample has a Makefile. Here their own C is only compiled, so that warnings and the linter reach it.
sample_models = {
  'convlstm': ['convlstm/convlstm.gdl', 'convlstm/balls.c'],
  'gan': ['gan/gan.gdl', []],
  'gp': ['gp/gp.gdl', []],
  'gpt2': ['../workloads/gpt2.gdl', 'gpt2/vocabulary.c'],
  'lines': ['mdlstm/lines.gdl', []],
  'mdlstm': ['mdlstm/mdlstm.gdl', 'common/fashion_mnist.c'],
  'pinn': ['pinn/pinn.gdl', []],
  'pointnet': ['../workloads/pointnet.gdl', 'pointnet/shapes.c'],
  'resnet': ['resnet/resnet.gdl', 'common/sample.c'],
  'unet': ['unet/unet.gdl', []],
  'video': ['video/video.gdl', []],
}
sample_flags = {'gpt2': ['-D', 'B=1', '-D', 'T=96'], 'pointnet': ['-D', 'N=1000'], 'unet': ['-D', 'SIZE=64']}

foreach name, sources : sample_models
  generated = custom_target(
    input: sources[0],
    output: [name + '.c', name + '.h'],
    command: [gradc, '@INPUT@', '-o', '@OUTPUT0@', '--isa', 'portable', '--threads', '1', sample_flags.get(name, [])],
  )
  main = name == 'lines' ? 'mdlstm/lines.c' : name / 'main.c'
  static_library('sample-' + name, main, sources[1], generated[1], include_directories: 'common', dependencies: zlib)
endforeach
