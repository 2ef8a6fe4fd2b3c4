"""What runs on Pyodide: under Node while the site is built, and in the front page."""
