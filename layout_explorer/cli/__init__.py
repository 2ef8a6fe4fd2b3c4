"""The `layout-explorer` command. It sits beside the widgets and never imports them."""
