"""`run --pytorch` puts this folder first on PYTHONPATH, so every Python of the run starts here.

That may be any Python, even 2, so this file keeps to what they all understand.
"""

import os
import sys


class _TorchWatcher(object):
    """Attaches our hooks once the program has imported torch itself."""

    def find_spec(self, name, path=None, target=None):
        # type: (str, object, object) -> object
        if name != "torch":
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1:]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                self._follow(spec.loader)
                return spec
        return None

    def _follow(self, loader):
        # type: (object) -> None
        def exec_module(module):
            # type: (object) -> None
            original(module)
            if module.__name__ == "torch" and self in sys.meta_path:
                sys.meta_path.remove(self)
                _kernwire.attach()

        try:
            original = loader.exec_module
            loader.exec_module = exec_module
        except AttributeError:
            pass  # a namespace package, and so no PyTorch


# Under another Kernwire's `run --pytorch`, ours has come first.
if sys.version_info >= (3, 8) and "_kernwire" not in sys.modules:
    import _kernwire

    if "torch" in sys.modules:
        _kernwire.attach()
    else:
        sys.meta_path.insert(0, _TorchWatcher())

# Give way to the sitecustomize that we hide. If there is none, Python expects the ImportError.
_folder = os.path.dirname(os.path.abspath(__file__))
sys.path[:] = [_entry for _entry in sys.path if os.path.abspath(_entry) != _folder]
_kept_alive = sys.modules.pop("sitecustomize")
import sitecustomize  # noqa: E402, F401
