# What lets a C or C++ program find the library: in a prefix, or in a wheel, whose package is one.
if installs_library
  prefix = get_option('prefix')
  libdir = prefix / get_option('libdir')
  includedir = prefix / get_option('includedir')
  import('pkgconfig').generate(
    replayring_shared,
    description: 'A replay buffer for reinforcement learning, in shared memory',
    # As flags, so that a program that links dynamically needs none of their development packages.
    libraries_private: ['-llz4', '-luring', '-lnuma', '-lm', '-pthread'],
  )
else
  libdir = py.get_install_dir(pure: false) / 'replayring/lib'
  includedir = py.get_install_dir(pure: false) / 'replayring/include'
  # A wheel holds no links, so the file itself has the name that programs ask for.
  custom_target(
    input: replayring_shared,
    output: 'libreplayring.so.0',
    command: ['cp', '@INPUT@', '@OUTPUT@'],
    install: true,
    install_dir: libdir,
  )
  configure_file(
    input: 'wheel.pc.in',
    output: 'replayring.pc',
    configuration: {'VERSION': meson.project_version()},
    install_dir: libdir / 'pkgconfig',
  )
endif

install_data('../../include/replayring.h', install_dir: includedir, install_tag: 'devel')
install_subdir('../../include/replayring', install_dir: includedir, install_tag: 'devel')

foreach name : ['replayring-config.cmake', 'replayring-config-version.cmake']
  configure_file(
    input: name + '.in',
    output: name,
    configuration: {
      'VERSION': meson.project_version(),
      'LIBDIR': installs_library ? libdir : '/lib',
      'INCLUDEDIR': installs_library ? includedir : '/include',
    },
    format: 'cmake@',
    install_dir: libdir / 'cmake/replayring',
  )
endforeach
