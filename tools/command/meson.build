command_libraries = []
foreach name, needs : {'jansson': ['2.11', 'libjansson-dev'], 'ncursesw': ['5', 'libncurses-dev']}
  library = dependency(name, version: '>= ' + needs[0], required: false)
  if not library.found()
    error('replayring needs @0@ @1@ or later; on Debian or Ubuntu, install @2@'.format(
      name, needs[0], needs[1],
    ))
  endif
  command_libraries += library
endforeach

replayring_command = executable(
  'replayring',
  files(
    'check.c',
    'command.c',
    'demo.c',
    'diagnose.c',
    'doctor.c',
    'drop.c',
    'gc.c',
    'history.c',
    'holders.c',
    'load.c',
    'logind.c',
    'ls.c',
    'main.c',
    'page.c',
    'prometheus.c',
    'report.c',
    'rm.c',
    'save.c',
    'screen.c',
    'snapshot.c',
    'stats.c',
    'text.c',
    'top.c',
    'transfer.c',
    'workers.c',
  ),
  # Static, so that the command also runs from a wheel, which holds no C library.
  dependencies: [
    replayring_static_dep,
    command_libraries,
    cc.find_library('m'),
  ],
  install: true,
)

if not get_option('python')
  install_man('replayring.1')
  install_data(
    'completion.bash',
    rename: 'replayring',
    install_dir: get_option('datadir') / 'bash-completion/completions',
  )
endif
