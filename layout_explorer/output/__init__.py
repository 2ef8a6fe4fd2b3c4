"""Results as files, figures and notebook output: a view joined to a renderer."""
