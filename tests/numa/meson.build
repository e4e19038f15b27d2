# Run by `tools/dev guest`, inside a virtual machine.
executable('guest', 'guest.c', dependencies: guest_dep, build_by_default: false)

if criterion_dep.found()
  test('placement', executable('placement', 'host.c', dependencies: [replayring_static_dep, harness_dep]))
endif
