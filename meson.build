project(
  'replayring',
  'c',
  version: '0.2.0',
  meson_version: '>= 0.63',
  default_options: ['c_std=c11', 'warning_level=2', 'buildtype=debugoptimized'],
)

cc = meson.get_compiler('c')
if host_machine.system() != 'linux'
  error('replayring needs Linux: it uses futexes, O_TMPFILE and open-file-description locks')
endif

if not cc.compiles('#include <features.h>\n#if !__GLIBC_PREREQ(2, 28)\n#error\n#endif', name: 'glibc')
  error('replayring needs glibc 2.28 or later')
endif

add_project_arguments(
  '-D_GNU_SOURCE',
  '-D_FILE_OFFSET_BITS=64',
  # A vector kernel and its portable twin must round alike.
  '-ffp-contract=off',
  cc.get_supported_arguments(
    # Lets -O2 vectorise simple loops, as -O3 and clang do.
    '-fvect-cost-model=dynamic',
    # Else GCC zeroes a struct with `rep stos`, whose start takes as long as a small call's work.
    '-mmemset-strategy=vector_loop:256:noalign,libcall:-1:noalign',
    '-Wformat=2',
    '-Wmissing-prototypes',
    '-Wshadow',
    '-Wstrict-prototypes',
    '-Wundef',
    '-Wvla',
  ),
  language: 'c',
)

subdir('src')
subdir('tools')
if get_option('python')
  subdir('src/python')
  subdir('src/python/licenses')
  subdir('perf')
endif
subdir('tools/packaging')
if not get_option('tests').disabled()
  subdir('tests')
endif
