"""Compiles TorchRL's extension again, in the environment that runs this.

Its wheel's own build loads only beside one release of torch, but the wheel has the sources.
"""

import subprocess
import sysconfig
from pathlib import Path

from torch.utils import cpp_extension

if __name__ == "__main__":
    package = Path(sysconfig.get_path("platlib"), "torchrl")
    headers = [*cpp_extension.include_paths(), sysconfig.get_path("include")]
    subprocess.run(
        [
            *("c++", "-std=c++20", "-O3", "-shared", "-fPIC"),
            *(f"-I{directory}" for directory in headers),
            *map(str, sorted(package.glob("csrc/*.cpp"))),
            *(f"-L{directory}" for directory in cpp_extension.library_paths()),
            *("-lc10", "-ltorch", "-ltorch_cpu", "-ltorch_python"),
            f"-o{package}/_torchrl{sysconfig.get_config_var('EXT_SUFFIX')}",
        ],
        check=True,
    )
