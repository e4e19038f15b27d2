# The first processes of the virtual machines that `tools/dev guest` boots.
guest_dep = declare_dependency(
  sources: files('init.c'),
  dependencies: [replayring_static_dep, support_dep],
)

foreach name : ['cgroups', 'disks', 'restarts']
  executable(name, name + '.c', dependencies: guest_dep, build_by_default: false)
endforeach
