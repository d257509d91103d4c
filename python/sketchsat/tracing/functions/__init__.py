"""NumPy's functions on traced arrays. Importing a module here registers its own."""

from sketchsat.tracing.functions import arithmetic, creation, shapes

__all__ = ["arithmetic", "creation", "shapes"]
