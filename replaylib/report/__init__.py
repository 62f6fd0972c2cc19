"""Figures, tables and HTML pages. This package renders results and computes none."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, submodules=["plot", "show"])
