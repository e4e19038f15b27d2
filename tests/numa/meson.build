# Run by `tools/dev numa`, inside a virtual machine.
executable(
  'guest',
  'guest.c',
  dependencies: [replayring_static_dep, support_dep],
  build_by_default: false,
)

if criterion_dep.found()
  test('placement', executable('placement', 'host.c', dependencies: [replayring_static_dep, harness_dep]))
endif
