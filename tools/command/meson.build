# To add a subcommand NAME:
#   1. Write subcommands/NAME.c, which defines NAME_command. subcommands/rm.c is a short example.
#   2. Add NAME to this list, whose order is that of --help.
#   3. Describe it in replayring.1 and docs/command.md. A test fails until you have.
# completion.bash needs no change, since it reads --help.
subcommands = [
  'demo',
  'ls',
  'stats',
  'top',
  'health',
  'create',
  'put',
  'tail',
  'save',
  'load',
  'check',
  'doctor',
  'rm',
  'gc',
  'drop',
]

# A folder includes and calls only those above it here; then come subcommands/ and main.c.
command_sources = files(
  # Signals and time, text that is safe to print, arguments, failures, and a table by its word.
  'base/command.c',
  'base/process.c',
  'base/quantity.c',
  'base/tables.c',
  'base/text.c',
  # Lines of text, printed or drawn on a terminal.
  'display/page.c',
  'display/screen.c',
  # A table's stats: taken, compared and reported.
  'monitor/clients.c',
  'monitor/findings.c',
  'monitor/history.c',
  'monitor/prometheus.c',
  'monitor/report.c',
  'monitor/snapshot.c',
  'monitor/sources.c',
  # Rows as lines of JSON, and fields as words.
  'rows/batch.c',
  'rows/decimal.c',
  'rows/lines.c',
  'rows/names.c',
  'rows/numbers.c',
  'rows/parse.c',
  'rows/print.c',
  'rows/spec.c',
  'rows/syntax.c',
  'rows/tree.c',
  # What only one or a few subcommands need.
  'support/demo_workers.c',
  'support/listing.c',
  'support/logind.c',
  'support/transfer.c',
)

subcommand_entries = []
foreach name : subcommands
  command_sources += files('subcommands' / name + '.c')
  subcommand_entries += 'SUBCOMMAND(@0@)'.format(name)
endforeach
configure_file(
  output: 'subcommands.h',
  configuration: {'SUBCOMMANDS': ' '.join(subcommand_entries)},
)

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
  command_sources,
  'main.c',
  # Static, so that the command runs wherever pip puts it.
  dependencies: [
    replayring_static_dep,
    command_libraries,
    cc.find_library('m'),
  ],
  install: true,
)

# For the fuzzer of what `put` and `create` read.
command_parts_dep = declare_dependency(
  link_with: static_library(
    'command-parts',
    objects: replayring_command.extract_objects(command_sources),
    build_by_default: false,
  ),
  include_directories: '.',
  dependencies: [command_libraries, cc.find_library('m')],
)

if not get_option('python')
  install_man('replayring.1')
  install_data(
    'completion.bash',
    rename: 'replayring',
    install_dir: get_option('datadir') / 'bash-completion/completions',
  )
endif
