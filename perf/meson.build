# The loops that the benchmarks time in C. Only `tools/dev bench` builds them.
shared_library(
  'loops',
  files('native/bare.c', 'native/feed.c', 'native/link.c', 'native/ours.c'),
  c_args: cc.get_supported_arguments('-march=native'),
  link_args: '-Wl,-Bsymbolic',
  dependencies: [replayring_static_dep, cc.find_library('m', required: false)],
  build_by_default: false,
)

executable('numa', 'numa.c', dependencies: replayring_static_dep, build_by_default: false)
