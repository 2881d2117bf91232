"""Gives a PyTorch program NVTX ranges, for `kernwire run --pytorch`. See docs/pytorch.md."""


def attach() -> None:
    """Call it once torch is imported. Whatever fails, the program goes on without a word."""
    try:
        from . import probe
    except Exception:
        return
    try:
        import torch

        if tuple(int(part) for part in torch.__version__.split(".")[:2]) < (2, 3):
            raise RuntimeError(f"PyTorch 2.3 or newer is needed, and this is {torch.__version__}")
        from . import hooks

        hooks.install()
    except Exception as error:
        probe.report_failure(error)
