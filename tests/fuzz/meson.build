# Each name is a file of this directory: see fuzz.h. With -Dfuzzers=true it becomes a libFuzzer
# program, for `tools/dev fuzz`. In any other build it is a test, which replays corpus/NAME.hex.
fuzz_targets = [
  'calls',
  'checkpoint',
  'codec',
  'damaged',
  'lines',
  'parcel',
  'schema',
]

fuzz_needs = [checked_table_dep]
fuzz_dep = declare_dependency(
  link_with: static_library(
    'fuzz',
    'input.c',
    'json.c',
    'model.c',
    'session.c',
    'session_steer.c',
    'session_views.c',
    'session_write.c',
    get_option('fuzzers') ? [] : 'replay.c',
    dependencies: fuzz_needs,
  ),
  link_whole: static_library(
    'fuzz-driver',
    'driver.c',
    'host.c',
    get_option('fuzzers') ? 'mutator.c' : [],
    dependencies: fuzz_needs,
  ),
  link_args: [
    '-Wl,--wrap=rri_now,--wrap=rri_sleep_on,--wrap=rri_room,--wrap=rri_remove_abandoned',
    '-Wl,--wrap=rri_identify_self,--wrap=rri_is_self,--wrap=rri_is_stopped',
    '-Wl,--wrap=rri_map,--wrap=rri_map_private,--wrap=rri_unmap',
  ],
  dependencies: fuzz_needs,
)

fuzzers = []
foreach name : fuzz_targets
  program = executable(
    'fuzz-' + name,
    name + '.c',
    name == 'calls' ? 'calls_steer.c' : [],
    dependencies: [name == 'lines' ? command_parts_dep : [], fuzz_dep],
    link_args: [
      get_option('fuzzers') ? '-fsanitize=fuzzer' : [],
      name == 'checkpoint' ? '-Wl,--wrap=rri_is_intact' : [],
    ],
  )
  fuzzers += program
  corpus = 'corpus' / name + '.hex'
  if not get_option('fuzzers')
    test(
      'corpus_of_' + name + '_is_harmless',
      program,
      args: fs.exists(corpus) ? files(corpus) : [],
      suite: 'fuzz',
      timeout: 300,
    )
  endif
endforeach
alias_target('fuzzers', fuzzers)
