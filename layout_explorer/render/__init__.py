"""A scene as text, as a static figure, or as a live Bokeh picture."""
