"""Documents from files, folders and standard input."""

from streamfs.sources.files.options import FileOptions
from streamfs.sources.files.reader import FileReader

__all__ = ["FileOptions", "FileReader"]
