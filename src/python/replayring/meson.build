py.extension_module(
  '_core',
  extension_sources,
  include_directories: extension_include,
  c_args: [
    # As a flag, since Meson refuses an include directory of a venv inside the source tree.
    '-isystem' + numpy_include,
    cc.get_supported_arguments('-fno-plt', '-fvect-cost-model=dynamic'),
  ],
  # The library's symbols stay private, so its calls are direct and cannot meet another copy.
  link_args: ['-Wl,--exclude-libs,ALL'],
  dependencies: [replayring_static_dep, py.dependency(), cc.find_library('m')],
  gnu_symbol_visibility: 'hidden',
  subdir: 'replayring',
  install: true,
)

package_files = [
  '__init__.py',
  '_archive.py',
  '_catalog.py',
  '_checkpoints.py',
  '_core.pyi',
  '_dtypes.py',
  '_episodes.py',
  '_errors.py',
  '_extras.py',
  '_fields.py',
  '_following.py',
  '_mixture.py',
  '_names.py',
  '_nesting.py',
  '_shortage.py',
  '_table.py',
  '_updating.py',
  '_values.py',
  '_views.py',
  '_warnings.py',
  'py.typed',
  '_sb3_model.py',
  'sb3.py',
  'torch.py',
]

py.install_sources(package_files, subdir: 'replayring', pure: false, preserve_path: true)

# Copies beside the extension make the package importable from the build directory.
custom_target(
  'package',
  depend_files: package_files,
  output: 'copied',
  capture: true,
  command: [
    ['env', '--chdir', meson.current_source_dir()],
    ['cp', '--parents', '--target-directory', meson.current_build_dir(), package_files],
  ],
  build_by_default: true,
)
