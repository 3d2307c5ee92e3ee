"""The release number, alone so that any layer can import it."""

__version__ = "0.3.0"
