# What stands before and after a generated file's own code.
frame = files(
  'frame/features_begin.h',
  'frame/features_end.h',
  'frame/features_late.h',
  'frame/ieee_begin.h',
  'frame/ieee_end.h',
  'frame/passes.h',
)

# Every file of the runtime, as text for generated code to carry.
runtime_text = custom_target(
  input: runtime_sources + runtime_headers + cuda_runtime_sources + cuda_runtime_headers + frame,
  output: 'runtime_text.c',
  command: [embed, '@OUTPUT@', 'runtime_files', meson.project_source_root(), '@INPUT@'],
)

python_text = custom_target(
  input: 'python/wrapper.py',
  output: 'python_text.c',
  command: [embed, '@OUTPUT@', 'python_files', meson.project_source_root(), '@INPUT@'],
)

codegen_sources = files(
  'call.c',
  'callees.c',
  'cpu/kernel.c',
  'cpu/lanes.c',
  'cpu/loops.c',
  'cpu/source.c',
  'cpu/targets.c',
  'cpu/vectors.c',
  'cuda/chain.c',
  'cuda/compound.c',
  'cuda/kernel.c',
  'cuda/resident.c',
  'cuda/scatter.c',
  'cuda/source.c',
  'cuda/teams.c',
  'cuda/threads.c',
  'emitter.c',
  'entries.c',
  'fields.c',
  'file_scope.c',
  'header.c',
  'labels.c',
  'locals.c',
  'method.c',
  'nest.c',
  'paste.c',
  'program.c',
  'prune.c',
  'rows.c',
  'python/names.c',
  'python/python.c',
  'reduction.c',
  'source.c',
  'spec.c',
  'timers.c',
  'unit.c',
)

codegen_dep = declare_dependency(
  dependencies: ir_dep,
  link_with: static_library('codegen', codegen_sources, runtime_text, runtime_stamp, python_text, dependencies: ir_dep),
)
