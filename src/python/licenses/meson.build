# A wheel carries other people's code, so it carries their licences too, in replayring/licenses/.
# xxHash is compiled in, and auditwheel bundles the rest. The texts come from the Debian packages
# that the build uses, so that they are those of the very same versions.
license_texts = {
  'jansson': 'doc/libjansson-dev/copyright',
  'liburing': 'doc/liburing-dev/copyright',
  'lz4': 'doc/liblz4-dev/copyright',
  'ncurses': 'doc/libncurses-dev/copyright',
  'numactl': 'doc/libnuma-dev/copyright',
  'xxhash': 'doc/libxxhash-dev/copyright',
  # The files above name these two, and do not repeat them.
  'GPL-2': 'common-licenses/GPL-2',
  'LGPL-2.1': 'common-licenses/LGPL-2.1',
}

if get_option('licenses') != ''
  install_subdir(
    get_option('licenses'),
    strip_directory: true,
    install_dir: py.get_install_dir(pure: false) / 'replayring/licenses',
  )
  subdir_done()
endif

foreach name, path : license_texts
  text = '/usr/share' / path
  if import('fs').is_file(text)
    install_data(
      text,
      rename: name + '.txt',
      install_dir: py.get_install_dir(pure: false) / 'replayring/licenses',
    )
  else
    # Other systems keep such texts elsewhere, and a build for one's own use needs none.
    warning('there is no @0@; add that licence to a wheel before you pass it on'.format(text))
  endif
endforeach
