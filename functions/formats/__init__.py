"""One module for each file format, all behind `document.Document`."""
