"""What a module's range is called: `layer1.0.conv1 (Conv2d)`, or the class alone for a model."""

from __future__ import annotations

import weakref
from typing import Any, NamedTuple


class Known(NamedTuple):
    label: bytes
    is_model: bool  # it is in no other module
    has_weights: bool
    watcher: weakref.ref[Any]


class ModuleNames:
    """Keeps no module alive, changes none, and calls none of their methods."""

    def __init__(self) -> None:
        self._known: dict[int, Known] = {}

    def look_up(self, module: Any) -> Known:
        if id(module) not in self._known:
            self._learn(module, "", set())
        return self._known[id(module)]

    def _learn(self, module: Any, path: str, seen: set[int]) -> bool:
        """Names it and all inside it. Returns whether any has weights."""
        key, known = id(module), self._known
        if key in seen:
            return key in known and known[key].has_weights
        seen.add(key)
        has_weights = len(vars(module).get("_parameters", ())) > 0
        for name, child in list(vars(module).get("_modules", {}).items()):
            if child is not None:
                has_weights |= self._learn(child, f"{path}.{name}" if path else name, seen)
        kind = type(module).__name__
        label = (f"{path} ({kind})" if path else kind).encode(errors="replace")
        watcher = weakref.ref(module, lambda _: known.pop(key, None))
        known[key] = Known(label, not path, has_weights, watcher)
        return has_weights
