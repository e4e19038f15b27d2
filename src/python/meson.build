py = import('python').find_installation()

numpy_include = run_command(
  py, '-c', 'import numpy; print(numpy.get_include())',
  check: true,
).stdout().strip()

# A folder of ext/ includes and calls only those above it here, and no files call each other in a
# circle. Of the library, they use the public header alone.
extension_include = include_directories('ext')
extension_sources = files(
  # What every file needs: errors, warnings, arguments, options, calls into the Python modules.
  'ext/support/arguments.c',
  'ext/support/binding.c',
  'ext/support/errors.c',
  'ext/support/options.c',
  'ext/support/warnings.c',
  # Python's values as the library's buffers, and back: fields, arrays, batches.
  'ext/convert/allocation.c',
  'ext/convert/arrays.c',
  'ext/convert/batch.c',
  'ext/convert/buffers.c',
  'ext/convert/fill.c',
  'ext/convert/leaf.c',
  'ext/convert/mismatch.c',
  'ext/convert/nesting.c',
  'ext/convert/numbers.c',
  'ext/convert/ragged_in.c',
  'ext/convert/scalars.c',
  'ext/convert/settle.c',
  'ext/convert/tree.c',
  # What tables, writers, samplers and followers share: opening, locking, waiting, closing.
  'ext/handle/handle.c',
  'ext/handle/lock.c',
  'ext/handle/open.c',
  'ext/handle/type.c',
  'ext/handle/wait.c',
  # Writer, VectorWriter and Updater.
  'ext/writers/call.c',
  'ext/writers/episodes.c',
  'ext/writers/final_obs.c',
  'ext/writers/rows.c',
  'ext/writers/updater.c',
  'ext/writers/writer.c',
  # Sampler, Follower, leases and latest().
  'ext/readers/draw.c',
  'ext/readers/follower.c',
  'ext/readers/latest.c',
  'ext/readers/lease.c',
  'ext/readers/listing.c',
  'ext/readers/overlap.c',
  'ext/readers/ragged_out.c',
  'ext/readers/sampler.c',
  'ext/readers/seek.c',
  # Packer and Unpacker.
  'ext/parcels/message.c',
  'ext/parcels/packer.c',
  'ext/parcels/unpacker.c',
  # Table, and the functions that create, open, save and load one.
  'ext/tables/catalog.c',
  'ext/tables/checkpoint.c',
  'ext/tables/config.c',
  'ext/tables/steps.c',
  'ext/tables/table.c',
  # The module itself.
  'ext/module.c',
)

subdir('replayring')
