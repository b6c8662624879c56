subdir('syntax')
subdir('c')
subdir('std')

standard_library = custom_target(
  'standard_library',
  input: standard_library_files,
  output: 'standard_library.c',
  command: [embed, '@OUTPUT@', 'standard_library', meson.project_source_root(), '@INPUT@'],
)

frontend_sources = files(
  'elaborate/agreement.c',
  'elaborate/arithmetic.c',
  'elaborate/calls.c',
  'elaborate/captures.c',
  'elaborate/carry.c',
  'elaborate/convert.c',
  'elaborate/declarations.c',
  'elaborate/elaborator.c',
  'elaborate/expressions.c',
  'elaborate/imports.c',
  'elaborate/indexing.c',
  'elaborate/initial.c',
  'elaborate/journal.c',
  'elaborate/layers.c',
  'elaborate/library.c',
  'elaborate/loops.c',
  'elaborate/names.c',
  'elaborate/operators.c',
  'elaborate/optimizer.c',
  'elaborate/options.c',
  'elaborate/recur.c',
  'elaborate/replacing.c',
  'elaborate/requirements.c',
  'elaborate/rules.c',
  'elaborate/scope.c',
  'elaborate/statements.c',
  'elaborate/states.c',
  'elaborate/update.c',
  'elaborate/value.c',
  'load.c',
  'primitives/checks.c',
  'primitives/elementwise.c',
  'primitives/making.c',
  'primitives/primitives.c',
  'primitives/products.c',
  'primitives/reductions.c',
  'primitives/shapes.c',
  'syntax/layout.c',
  'syntax/parse.c',
  'syntax/source.c',
  'syntax/suggest.c',
  'syntax/syntax.c',
  'syntax/syntax_errors.c',
)

frontend_dep = declare_dependency(
  dependencies: ir_dep,
  link_with: static_library(
    'frontend',
    parser,
    lexer,
    standard_library,
    frontend_sources,
    c_sources,
    dependencies: [ir_dep, c_needs],
  ),
)
