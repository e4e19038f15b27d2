sources = files(
  'base/error.c',
  'base/json.c',
  'base/library.c',
  'base/sized.c',
  'base/text.c',
  'base/warning.c',
  'os/booking.c',
  'os/descriptor.c',
  'os/disk.c',
  'os/file.c',
  'os/host.c',
  'os/lock.c',
  'os/numa.c',
  'os/process.c',
  'os/queue.c',
  'os/room.c',
  'os/shm.c',
  'os/sleep.c',
  'os/watch.c',
  'copy/portable.c',
  'codec/codec.c',
  'codec/portable.c',
  'format/columns.c',
  'format/features.c',
  'format/fields.c',
  'format/layout.c',
  'format/limits.c',
  'format/names.c',
  'ring/bell.c',
  'ring/boxes.c',
  'ring/epoch.c',
  'ring/fill.c',
  'ring/lease.c',
  'ring/outcome.c',
  'ring/owner.c',
  'ring/slot.c',
  'ring/wait.c',
  'schema/compare.c',
  'schema/config.c',
  'schema/header.c',
  'schema/numbers.c',
  'schema/options.c',
  'schema/schema.c',
  'schema/sizing.c',
  'table/ahead.c',
  'table/arguments.c',
  'table/counts.c',
  'table/create.c',
  'table/digest.c',
  'table/heap.c',
  'table/idle.c',
  'table/marks.c',
  'table/names.c',
  'table/nodes.c',
  'table/open.c',
  'table/place.c',
  'table/plan.c',
  'table/presence.c',
  'table/remote.c',
  'table/table.c',
  'flow/consumer.c',
  'flow/pace.c',
  'flow/priority.c',
  'flow/shutdown.c',
  'write/admit.c',
  'write/autoreset.c',
  'write/blank.c',
  'write/call.c',
  'write/episodes.c',
  'write/heap.c',
  'write/rows.c',
  'write/seat.c',
  'write/updater.c',
  'write/writer.c',
  'view/ahead.c',
  'view/boxed.c',
  'view/cells.c',
  'view/fetch.c',
  'view/gather.c',
  'view/offsets.c',
  'view/options.c',
  'view/picks.c',
  'view/returns.c',
  'view/selection.c',
  'view/view.c',
  'sample/batch.c',
  'sample/get.c',
  'sample/ids.c',
  'sample/index.c',
  'sample/portable.c',
  'sample/sample.c',
  'sample/sampler.c',
  'sample/tree.c',
  'sample/uniform.c',
  'follow/call.c',
  'follow/follower.c',
  'follow/latest.c',
  'follow/lease.c',
  'follow/poll.c',
  'follow/position.c',
  'follow/read.c',
  'follow/run.c',
  'follow/search.c',
  'follow/seek.c',
  'follow/state.c',
  'inspect/check.c',
  'inspect/clients.c',
  'inspect/counters.c',
  'inspect/episodes.c',
  'inspect/findings.c',
  'inspect/ids.c',
  'inspect/lag.c',
  'inspect/locate.c',
  'inspect/open.c',
  'inspect/placement.c',
  'inspect/stats.c',
  'checkpoint/capture.c',
  'checkpoint/config_codec.c',
  'checkpoint/directory.c',
  'checkpoint/history.c',
  'checkpoint/load.c',
  'checkpoint/lock.c',
  'checkpoint/manifest.c',
  'checkpoint/manifest_file.c',
  'checkpoint/replace.c',
  'checkpoint/restore.c',
  'checkpoint/reuse.c',
  'checkpoint/save.c',
  'checkpoint/segment_reader.c',
  'checkpoint/segment_writer.c',
  'checkpoint/sweep.c',
  'checkpoint/validate.c',
  'parcel/acknowledge.c',
  'parcel/decode.c',
  'parcel/encode.c',
  'parcel/envelope.c',
  'parcel/pack.c',
  'parcel/packer.c',
  'parcel/standing.c',
  'parcel/unpack.c',
  'parcel/unpacker.c',
)

# Only these may assume more of the processor, and they run only where rri_simd() finds it.
vector_sources = {
  'avx2': files('codec/avx2.c', 'copy/avx2.c', 'sample/avx2.c'),
  'avx512f': files('sample/avx512.c'),
}

# Each library's oldest release that will do, and its Debian package. Before 0.8, xxHash's XXH3 gave
# other hashes, so checkpoints would fail their checksums elsewhere.
libraries = [dependency('threads')]
packages = {
  'liblz4': ['1.8', 'liblz4-dev'],
  'liburing': ['2.1', 'liburing-dev'],
  'libxxhash': ['0.8', 'libxxhash-dev'],
  'numa': ['2.0', 'libnuma-dev'],
}
foreach name, needs : packages
  library = dependency(name, required: false)
  # liburing's version number has lagged behind its releases, so look for what 2.1 brought.
  if not library.found() or not (
    name == 'liburing' ? cc.has_function('io_uring_register_iowq_aff', dependencies: library)
    : library.version().version_compare('>= ' + needs[0])
  )
    error('replayring needs @0@ @1@ or later; on Debian or Ubuntu, install @2@'.format(
      name, needs[0], needs[1],
    ))
  endif
  # xxHash is compiled in, from its header.
  libraries += name == 'libxxhash' ? library.partial_dependency(compile_args: true) : library
endforeach

public_include = include_directories('../include')
private_include = [public_include, include_directories('.')]
installs_library = not get_option('python')
shared_settings = {
  'include_directories': private_include,
  'dependencies': libraries,
  'gnu_symbol_visibility': 'hidden',
  'pic': true,
}

kernels = []
if host_machine.cpu_family() == 'x86_64'
  foreach name, own_sources : vector_sources
    kernel = static_library(name, own_sources, c_args: '-m' + name, kwargs: shared_settings)
    kernels += kernel.extract_all_objects(recursive: false)
  endforeach
endif

replayring_static = static_library(
  'replayring',
  sources,
  objects: kernels,
  install: installs_library,
  kwargs: shared_settings,
)
replayring_static_dep = declare_dependency(
  link_with: replayring_static,
  include_directories: public_include,
  dependencies: libraries,
)

replayring_shared = shared_library(
  'replayring',
  link_whole: replayring_static,
  dependencies: libraries,
  # Once loaded it stays, since it leaves a fork handler behind.
  link_args: [
    '-Wl,--version-script=' + meson.current_source_dir() / 'replayring.map',
    '-Wl,-z,nodelete',
  ],
  link_depends: 'replayring.map',
  version: meson.project_version(),
  # Programs ask for the library by this number, so it never follows the release's.
  soversion: '0',
  install: installs_library,
)
replayring_dep = declare_dependency(link_with: replayring_shared, include_directories: public_include)

# With crash points and poisoned chunks: see base/testing.h.
replayring_testing_dep = declare_dependency(
  link_with: static_library(
    'replayring-testing',
    sources,
    'base/testing.c',
    objects: kernels,
    c_args: '-DRR_TESTING',
    build_by_default: false,
    kwargs: shared_settings,
  ),
  compile_args: '-DRR_TESTING',
  include_directories: private_include,
  dependencies: libraries,
)

