py = import('python').find_installation()

numpy_include = run_command(
  py, '-c', 'import numpy; print(numpy.get_include())',
  check: true,
).stdout().strip()

extension_sources = files(
  'ext/arguments.c',
  'ext/arrays.c',
  'ext/batch.c',
  'ext/catalog.c',
  'ext/checkpoint.c',
  'ext/episodes.c',
  'ext/errors.c',
  'ext/follower.c',
  'ext/handle.c',
  'ext/layout.c',
  'ext/lease.c',
  'ext/module.c',
  'ext/numbers.c',
  'ext/opening.c',
  'ext/options.c',
  'ext/ragged_in.c',
  'ext/ragged_out.c',
  'ext/sampler.c',
  'ext/table.c',
  'ext/value.c',
  'ext/values.c',
  'ext/wait.c',
  'ext/writer.c',
)

subdir('replayring')
